//! For those who watch the server: probes, which need no token, and metrics.

use std::convert::Infallible;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures::StreamExt;
use utoipa_axum::routes;

use super::caller::Reader;
use super::{Failure, Routes};
use crate::app::App;
use crate::prometheus;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(healthz)).routes(routes!(readyz)).routes(routes!(metrics))
}

/// The cluster and the server, in Prometheus's text format
#[utoipa::path(get, path = "/metrics", tag = "server", responses((status = 200, body = String)))]
async fn metrics(_: Reader, State(app): State<App>) -> impl IntoResponse {
    let pieces = futures::stream::iter(prometheus::render(&app).await).then(|piece| async {
        // Otherwise a fast reader would keep this thread from the agents' reports.
        tokio::task::yield_now().await;
        Ok::<_, Infallible>(piece)
    });
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], Body::from_stream(pieces))
}

/// Whether the server runs
#[utoipa::path(get, path = "/healthz", tag = "server", responses((status = 200, body = String)))]
async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether the server can write to its database
#[utoipa::path(get, path = "/readyz", tag = "server", responses((status = 200, body = String)))]
async fn readyz(State(app): State<App>) -> Result<&'static str, Failure> {
    match app.store.write_trouble().await {
        Some(cause) => Err(Failure::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("the server cannot use its database: {cause}"),
        )),
        None => Ok("ok\n"),
    }
}
