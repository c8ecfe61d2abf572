//! Probes, which need no token.

use axum::extract::State;
use utoipa_axum::routes;

use super::{Failure, Routes};
use crate::app::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(healthz)).routes(routes!(readyz))
}

/// Whether the server runs
#[utoipa::path(get, path = "/healthz", tag = "server", responses((status = 200, body = String)))]
async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether the server can use its database
#[utoipa::path(get, path = "/readyz", tag = "server", responses((status = 200, body = String)))]
async fn readyz(State(app): State<App>) -> Result<&'static str, Failure> {
    app.store.ping().await?;
    Ok("ok\n")
}
