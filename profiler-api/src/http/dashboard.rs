//! The dashboard: one page and its scripts, embedded. All its data comes through the API.

use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;

use crate::app::App;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const PAGES: [&str; 5] = ["/", "/groups", "/nodes/{name}", "/utilisation", "/kubernetes"];

macro_rules! assets {
    ($($content_type:literal: $($name:literal)*;)*) => {
        &[$($((concat!("/assets/", $name), $content_type, include_str!(concat!("../../dashboard/", $name))),)*)*]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/css": "style.css";
    "image/svg+xml": "icon.svg";
    "text/javascript": "main.js" "api.js" "dom.js" "format.js" "charts.js" "pages/fleet.js"
        "pages/groups.js" "pages/node.js" "pages/utilisation.js" "pages/kubernetes.js";
};

fn reply(content_type: &'static str, body: impl IntoResponse) -> impl IntoResponse {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, body)
}

async fn page(State(app): State<App>) -> impl IntoResponse {
    let reads = if app.gate.open_reads { "open" } else { "token" };
    reply(
        "text/html; charset=utf-8",
        include_str!("../../dashboard/index.html").replace("{reads}", reads),
    )
}

pub(super) fn routes() -> Router<App> {
    let pages = PAGES.into_iter().fold(Router::new(), |router, path| router.route(path, get(page)));
    ASSETS.iter().fold(pages, |router, &(path, content_type, text)| {
        router.route(path, get(move || async move { reply(content_type, text) }))
    })
}
