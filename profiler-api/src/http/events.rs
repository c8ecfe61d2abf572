//! The event log.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use profiler_core::Time;
use profiler_core::api::EventPage;
use profiler_core::name::NodeName;
use profiler_core::period::ago;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::caller::Reader;
use super::extract::Query;
use super::page::Paging;
use super::{Reply, Routes};
use crate::app::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_events))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Only the events of this node.
    #[param(value_type = Option<String>)]
    node: Option<NodeName>,
    /// How far back to look, such as `2h` or `7d`. Without it, all that are kept.
    #[serde(default, with = "humantime_serde")]
    #[param(value_type = Option<String>, example = "24h")]
    since: Option<Duration>,
}

/// What has happened, newest first
#[utoipa::path(get, path = "/events", tag = "nodes", params(Filter, Paging), responses((status = 200, body = EventPage)))]
async fn list_events(
    _: Reader,
    State(app): State<App>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Reply<EventPage> {
    let since = filter.since.map_or(Time::UNIX_EPOCH, |period| ago(chrono::Utc::now(), period));
    let events = app.store.events(filter.node.as_ref(), since, paging.slice()?).await?;
    let (events, next_cursor) = paging.cut(events, |event| event.id.to_string());
    Ok(Json(EventPage { events, next_cursor }))
}
