//! The dashboard: one page and its scripts, embedded, and the summaries that they ask for.
//!
//! Routes under `/dashboard/` give a page just what it shows. They change with the scripts, and are no
//! part of the API.

mod fleet;
mod groups;
mod lists;
mod node;
mod usage;

use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde::Deserialize;

use super::Failure;
use crate::app::App;

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; script-src 'self'";
const PAGES: [&str; 8] = [
    "/pick",
    "/groups",
    "/nodes/{name}",
    "/utilisation",
    "/events",
    "/check",
    "/network",
    "/kubernetes",
];
/// Of a table that comes in pages.
const ROWS: usize = 50;

macro_rules! assets {
    ($($content_type:literal: $($name:literal)*;)*) => {
        &[$($((concat!("/assets/", $name), $content_type, include_str!(concat!("../../dashboard/", $name))),)*)*]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/css": "style.css" "charts.css";
    "image/svg+xml": "icon.svg";
    "text/javascript": "main.js" "actions.js" "address.js" "api.js" "axes.js" "charts.js" "dom.js" "format.js"
        "parts.js" "pages/check.js" "pages/events.js" "pages/fleet.js" "pages/fleet-nodes.js" "pages/groups.js"
        "pages/kubernetes.js" "pages/network.js" "pages/node.js" "pages/node-scores.js" "pages/pick.js"
        "pages/utilisation.js";
};

#[derive(Deserialize)]
struct PageNumber {
    /// Counted from 1.
    page: Option<usize>,
}

impl PageNumber {
    /// The rows of this page, or of the last if there are not so many, with what a pager needs.
    fn of<T, R: serde::Serialize>(&self, all: &[T], row: impl Fn(&T) -> R) -> serde_json::Value {
        let pages = all.len().div_ceil(ROWS).max(1);
        let page = self.page.unwrap_or(1).clamp(1, pages);
        let rows = Vec::from_iter(all.iter().skip((page - 1) * ROWS).take(ROWS).map(row));
        serde_json::json!({"rows": rows, "total": all.len(), "page": page, "pages": pages})
    }
}

async fn page(State(app): State<App>) -> Result<Response, Failure> {
    // The page's one inline script recovers when another cannot be loaded, so it cannot be a file itself.
    let nonce = format!("{:x}", getrandom::u64().map_err(|error| anyhow::anyhow!("{error}"))?);
    let html = include_str!("../../dashboard/index.html")
        .replace("{reads}", if app.access.open_reads { "open" } else { "token" })
        .replace("{demo}", &app.config.is_demo.to_string())
        .replace("{nonce}", &nonce);
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, &format!("{POLICY} 'nonce-{nonce}'")),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, html).into_response())
}

pub(super) fn routes() -> Router<App> {
    let mut router = Router::new()
        .route("/", get(page))
        .route("/nodes/", get(async || axum::response::Redirect::temporary("/")))
        .route("/dashboard/summary", get(fleet::summary))
        .route("/dashboard/nodes", get(fleet::nodes))
        .route("/dashboard/nodes/{name}", get(node::history))
        .route("/dashboard/groups", get(groups::groups))
        .route("/dashboard/usage", get(usage::usage))
        .route("/dashboard/network", get(lists::network))
        .route("/dashboard/kubernetes", get(lists::kubernetes));
    for path in PAGES {
        router = router.route(path, get(page)).route(&format!("{path}/"), get(page));
    }
    ASSETS.iter().fold(router, |router, &(path, content_type, text)| {
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(move || async move { (headers, text) }))
    })
}
