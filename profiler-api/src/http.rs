//! The routes. One registration gives both a route and its OpenAPI entry.

mod admission;
mod answers;
mod burn_ins;
mod buying;
mod caller;
mod charts;
mod collected;
mod command;
mod dashboard;
mod dry_runs;
mod events;
mod extract;
mod groups;
mod health;
mod labels;
mod load;
mod metrics;
mod network;
mod nodes;
mod openapi;
mod overview;
mod page;
mod pick;
mod problem;
mod profiles;
mod status;
mod tokens;
mod utilisation;
mod webhooks;

use axum::Router;
use axum::http::StatusCode;

use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

use crate::app::App;
pub(crate) use answers::CONNECTION_BUFFER_BYTES;
use problem::Failure;

type Routes = OpenApiRouter<App>;
type Reply<T> = Result<axum::Json<T>, Failure>;

pub(crate) fn router(app: App) -> Router {
    let api = [
        nodes::routes(),
        profiles::routes(),
        groups::routes(),
        buying::routes(),
        burn_ins::routes(),
        labels::routes(),
        load::routes(),
        status::routes(),
        overview::routes(),
        charts::routes(),
        network::routes(),
        pick::routes(),
        utilisation::routes(),
        collected::routes(),
        events::routes(),
        tokens::routes(),
        webhooks::routes(),
    ];
    let api = api.into_iter().fold(Routes::new(), Routes::merge);
    let (router, document) =
        Routes::new().nest("/api/v1", api).merge(health::routes()).split_for_parts();
    let example_node = if app.config.is_demo { "demo-new1" } else { openapi::EXAMPLE_NODE };
    // By default Swagger UI sends the document to a validator on the internet.
    let swagger = SwaggerUi::new("/swagger-ui")
        .external_url_unchecked(
            "/api-docs/openapi.json",
            openapi::complete(document, &app.config.grouping.catalogue, example_node),
        )
        .config(Config::default().validator_url("none").try_it_out_enabled(true));
    router
        .layer(axum::middleware::from_fn(dry_runs::mark))
        .merge(dashboard::routes())
        .merge(swagger)
        .fallback(Failure::new(
            StatusCode::NOT_FOUND,
            "there is no such route: see /swagger-ui/index.html",
        ))
        .method_not_allowed_fallback(Failure::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "this route does not take that method",
        ))
        .layer(axum::middleware::from_fn(admission::admit))
        .layer(axum::middleware::from_fn_with_state(app.clone(), answers::bound))
        .with_state(app)
}
