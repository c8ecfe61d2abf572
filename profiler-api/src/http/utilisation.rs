//! Use and energy, now or over a period.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use profiler_analysis::usage::UsageTotals;
use profiler_core::Time;
use profiler_core::usage::{Point, Scope, Series, Utilisation};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::caller::Reader;
use super::extract::Query;
use super::{Reply, Routes};
use crate::app::{App, Shared};
use crate::snapshot::ClusterSnapshot;
use crate::store::{COARSE_STEP_S, FINE_STEP_S, ago};

const DAY: Duration = Duration::from_hours(24);

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_utilisation)).routes(routes!(get_history))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    /// How far back to look, such as `24h` or `30d`. Without it, the present moment.
    #[serde(default, with = "humantime_serde")]
    #[param(value_type = Option<String>, example = "24h")]
    since: Option<Duration>,
    /// Whether to list each node too.
    nodes: Option<bool>,
}

/// The steps that cover a period which ends now, in seconds since 1970.
struct Period {
    step: i64,
    start: i64,
    end: f64,
}

impl Period {
    async fn last(length: Duration, app: &Shared) -> sqlx::Result<Self> {
        let now = chrono::Utc::now();
        let step = if length <= DAY.min(app.config.retention.five_minutes) {
            FINE_STEP_S
        } else {
            COARSE_STEP_S
        };
        let asked = ago(now, length).timestamp() / step * step;
        let start = asked.max(app.store.usage_begins(step).await?.unwrap_or(asked));
        Ok(Self { step, start, end: now.timestamp_millis() as f64 / 1e3 })
    }
}

/// Allocated beside really used, with power, by partition, group, owner and user
#[utoipa::path(get, path = "/utilisation", tag = "utilisation", params(Wanted), responses((status = 200, body = Utilisation)))]
async fn get_utilisation(
    _: Reader,
    State(app): State<App>,
    Query(wanted): Query<Wanted>,
) -> Reply<Utilisation> {
    let with_nodes = wanted.nodes.unwrap_or(false);
    let Some(length) = wanted.since else {
        let mut report = ClusterSnapshot::read(&app).await?.utilisation();
        report.nodes.retain(|_| with_nodes);
        return Ok(Json(report));
    };
    let (period, mut totals) = (Period::last(length, &app).await?, UsageTotals::default());
    for scope in Scope::ALL.into_iter().filter(|&scope| with_nodes || scope != Scope::Node) {
        let sums = app.store.usage_by_name(scope, period.step, period.start).await?;
        totals.0.extend(sums.into_iter().map(|(name, sums)| ((scope, name), sums)));
    }
    let report = totals.report(Some((period.end - period.start as f64).max(1.0)));
    Ok(Json(Utilisation { since: Time::from_timestamp(period.start, 0), ..report }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Subject {
    /// By default, the cluster.
    #[param(inline)]
    scope: Option<Scope>,
    /// The name of the partition, group, owner, user or node.
    name: Option<String>,
    /// How far back to look; by default `24h`. Steps are five minutes up to a day, and then an hour.
    #[serde(default, with = "humantime_serde")]
    #[param(value_type = Option<String>, example = "24h")]
    since: Option<Duration>,
}

/// The same figures for one subject, step by step
#[utoipa::path(get, path = "/utilisation/history", tag = "utilisation", params(Subject), responses((status = 200, body = Series)))]
async fn get_history(
    _: Reader,
    State(app): State<App>,
    Query(subject): Query<Subject>,
) -> Reply<Series> {
    let (scope, name) = (subject.scope.unwrap_or(Scope::Cluster), subject.name.unwrap_or_default());

    let Period { step, start, end } = Period::last(subject.since.unwrap_or(DAY), &app).await?;
    let points = app.store.usage_by_time(scope, &name, step, start).await?.into_iter().filter_map(
        |(start, sums)| {
            let seconds = (end - start as f64).clamp(1.0, step as f64);
            Some(Point {
                start: Time::from_timestamp(start, 0)?,
                usage: sums.to_use(name.clone(), Some(seconds)),
            })
        },
    );
    Ok(Json(Series { step_s: step as u32, points: points.collect() }))
}
