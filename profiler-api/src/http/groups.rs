//! Groups of nodes that perform alike.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use profiler_analysis::{Assessment, RenameError};
use profiler_core::api::{Done, Rename};
use profiler_core::group::Groups;
use profiler_core::metric::{Metric, MetricSpec};
use profiler_core::name::GroupName;
use utoipa_axum::routes;

use super::caller::{Admin, Reader};
use super::extract::{Body, Path};
use super::{Failure, Reply, Routes};
use crate::app::App;
use crate::leader;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_groups))
        .routes(routes!(rename_group))
        .routes(routes!(get_catalogue))
}

#[derive(serde::Serialize, utoipa::ToSchema)]
struct Catalogue {
    metrics: Vec<MetricSpec>,
}

/// The metrics that nodes are grouped by, with their units
#[utoipa::path(get, path = "/catalogue", tag = "groups", responses((status = 200, body = Catalogue)))]
async fn get_catalogue(_: Reader) -> Json<Catalogue> {
    Json(Catalogue { metrics: Metric::ALL.map(Metric::spec).into() })
}

/// The groups, fastest first
#[utoipa::path(get, path = "/groups", tag = "groups", responses((status = 200, body = Groups)))]
async fn list_groups(_: Reader, State(app): State<App>) -> Reply<Groups> {
    let (regrouping, _) = app.store.progress().await?;
    Ok(Json(Groups { regrouping, ..app.store.document::<Assessment>().await?.to_groups() }))
}

/// Give a group another name, which changes its nodes' `group` label
#[utoipa::path(post, path = "/groups/{name}/rename", tag = "groups", request_body = Rename,
    params(("name" = GroupName, Path)), responses((status = 200, body = Done)))]
async fn rename_group(
    _: Admin,
    State(app): State<App>,
    Path(old): Path<GroupName>,
    Body(Rename { name }): Body<Rename>,
) -> Reply<Done> {
    app.store.document::<Assessment>().await?.can_rename(&old, &name).map_err(
        |error| match error {
            RenameError::Unknown(_) => Failure::new(StatusCode::NOT_FOUND, error),
            RenameError::Taken(_) => Failure::conflict(error),
        },
    )?;
    app.store.request_rename(&old, &name).await?;
    leader::settled(&app).await?;
    Ok(Json(Done { message: format!("Renamed {old} to {name}.") }))
}
