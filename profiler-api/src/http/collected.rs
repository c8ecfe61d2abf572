//! What collectors send: Slurm snapshots and outside readings. No request here ever calls Slurm.

use axum::extract::State;
use axum::{Extension, Json};
use profiler_analysis::live::Record;
use profiler_analysis::scheduling::Ranking;
use profiler_analysis::{confirmed_evidence, worst_shortfall};
use profiler_core::Time;
use profiler_core::api::{ReadingPage, Receipt};
use profiler_core::reading::Readings;
use profiler_core::slurm::weights::{FleetRanks, RankedNode};
use profiler_core::slurm::{FleetHealth, MAX_SNAPSHOT_BYTES, Snapshot};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::admission::ArrivalTime;
use super::caller::{Collector, Reader, spend};
use super::extract::{Body, DryRun, Query};
use super::page::Paging;
use super::{Failure, Reply, Routes};
use crate::access::{Allowance, Client};
use crate::app::App;
use crate::store::{MOST_SENSORS, Slice, clock_error};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_slurm, add_slurm))
        .routes(routes!(add_late_slurm))
        .routes(routes!(get_fleet_health))
        .routes(routes!(get_fleet_ranks))
        .routes(routes!(list_readings, add_readings))
}

/// The latest Slurm snapshot
#[utoipa::path(get, path = "/slurm", tag = "utilisation", responses((status = 200, body = Snapshot)))]
async fn get_slurm(_: Reader, State(app): State<App>) -> Reply<Snapshot> {
    Ok(Json(app.store.slurm(chrono::Utc::now()).await?))
}

/// Report the JSON that `profiler-client slurm` prints
#[utoipa::path(post, path = "/slurm", tag = "utilisation", request_body = Snapshot, responses((status = 200, body = Receipt)))]
async fn add_slurm(
    Collector(client): Collector,
    State(app): State<App>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Body(snapshot): Body<Snapshot, MAX_SNAPSHOT_BYTES>,
) -> Reply<Receipt> {
    snapshot.validate().map_err(Failure::invalid)?;
    if dry_run {
        return Ok(Json(Receipt::default()));
    }
    charge(&app, &client, &snapshot, chrono::Utc::now())?;
    let is_new = app.store.add_slurm(&snapshot, chrono::Utc::now()).await?;
    Ok(Json(Receipt { stored: is_new.into(), duplicates: (!is_new).into() }))
}

/// Counts the rows of history that a snapshot of this time adds against the collector's allowance.
fn charge(app: &App, client: &Client, snapshot: &Snapshot, time: Time) -> Result<(), Failure> {
    let pools = snapshot.pools().map(|(name, _)| name);
    let users = snapshot.users.iter().flat_map(|user| user.accounts.keys().chain([&user.name]));
    let names = pools.chain(users.map(String::as_str));
    spend(app, client, Allowance::HistoryEntries, || {
        app.access.rollup_costs.of(client, time, 0.0, names)
    })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Lateness {
    /// The time since the previous snapshot: 30 by default, and at most 100 count.
    seconds: Option<f64>,
    /// The present time by the sender's clock. The server corrects `taken_at` by how far off it is.
    #[param(value_type = Option<String>, format = DateTime)]
    sent_at: Option<Time>,
}

/// Report a snapshot that had to wait for the server
///
/// It only adds to what was allocated at its time. Send the present snapshot first.
#[utoipa::path(post, path = "/slurm/late", tag = "utilisation", params(Lateness), request_body = Snapshot, responses((status = 200, body = Receipt)))]
async fn add_late_slurm(
    Collector(client): Collector,
    State(app): State<App>,
    Extension(ArrivalTime(arrived)): Extension<ArrivalTime>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Query(Lateness { seconds, sent_at }): Query<Lateness>,
    Body(snapshot): Body<Snapshot, MAX_SNAPSHOT_BYTES>,
) -> Reply<Receipt> {
    snapshot.validate().map_err(Failure::invalid)?;
    let seconds = Some(seconds.unwrap_or(30.0)).filter(|seconds| *seconds >= 0.0);
    let seconds = seconds.ok_or_else(|| Failure::invalid("seconds must be 0 or more"))?;
    if dry_run {
        return Ok(Json(Receipt::default()));
    }
    let end =
        snapshot.taken_at.and_then(|time| time.checked_add_signed(clock_error(sent_at, arrived)));
    let end = end.unwrap_or(arrived).clamp(Time::UNIX_EPOCH, arrived);
    charge(&app, &client, &snapshot, end)?;
    let is_new = app.store.add_late_slurm(&snapshot, end, seconds).await?;
    Ok(Json(Receipt { stored: is_new.into(), duplicates: (!is_new).into() }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DrainQuery {
    /// List the healthy nodes too.
    #[serde(default)]
    healthy: bool,
    /// List the nodes that want a test too.
    #[serde(default)]
    tests: bool,
}

/// Which nodes a collector should drain, may resume, or should empty for a test
#[utoipa::path(get, path = "/slurm/health", tag = "utilisation", params(DrainQuery), responses((status = 200, body = FleetHealth)))]
async fn get_fleet_health(
    _: Collector,
    State(app): State<App>,
    Query(wanted): Query<DrainQuery>,
) -> Reply<FleetHealth> {
    // Each state is read before those that may follow it, so that a node whose state moves meanwhile is never resumed
    // by mistake.
    let mut health = FleetHealth::default();
    if wanted.tests {
        let cluster = app.cluster().await?;
        health.tests = cluster
            .nodes
            .iter()
            .filter_map(|node| Some((node.name.to_string(), node.wanted_test?)))
            .collect();
    }
    if wanted.healthy {
        let healthy = app
            .store
            .live_records(|record| record.may_take_work().then(|| record.name.to_string()));
        health.healthy = healthy.await?.into_iter().flatten().collect();
    }
    let nodes = app.store.nodes(Slice::ALL, true).await?;
    let problems = nodes.iter().map(|node| (node.name.to_string(), confirmed_evidence(node)));
    health.degraded = problems.filter(|(_, problem)| !problem.is_empty()).collect();
    let shortfalls = nodes.iter().map(|node| (node.name.to_string(), worst_shortfall(node)));
    health.shortfalls = shortfalls.filter(|(name, _)| health.degraded.contains_key(name)).collect();
    for (name, out) in app.store.out_of_service().await? {
        match &out.by {
            Some(by) => health.maintenance.insert(name, format!("{} ({by})", out.reason)),
            None => health.held.insert(name, out.reason),
        };
    }
    Ok(Json(health))
}

/// The order in which a collector should have Slurm fill the nodes
#[utoipa::path(get, path = "/slurm/ranks", tag = "utilisation", responses((status = 200, body = FleetRanks)))]
async fn get_fleet_ranks(_: Collector, State(app): State<App>) -> Reply<FleetRanks> {
    let standing = |record: Record| (record.fitness(), record.name, record.summary.group);
    let nodes = app.store.live_records(standing).await?;
    let ranking = Ranking::of(&app.store.assessment().await?.groups);
    let ranked = nodes.into_iter().filter_map(|(fitness, name, group)| {
        let rank = ranking.rank(group.as_ref()?, fitness)?;
        Some((name.to_string(), RankedNode { group: group?, rank }))
    });
    Ok(Json(FleetRanks { groups: ranking.len(), nodes: ranked.collect() }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Sensor {
    /// List this sensor's readings in the order of arrival.
    name: Option<String>,
}

/// Each outside sensor's latest reading, or one sensor's history
#[utoipa::path(get, path = "/readings", tag = "utilisation", params(Sensor, Paging), responses((status = 200, body = ReadingPage)))]
async fn list_readings(
    _: Reader,
    State(app): State<App>,
    Query(sensor): Query<Sensor>,
    Query(paging): Query<Paging>,
) -> Reply<ReadingPage> {
    let (readings, next_cursor) = match sensor.name {
        Some(name) => {
            let rows = app.store.readings(Some(&name), paging.slice()?).await?;
            let (rows, cursor) = paging.cut(rows, |(id, _)| id.to_string());
            (rows.into_iter().map(|(_, reading)| reading).collect(), cursor)
        }
        None => (app.store.latest_readings().await?, None),
    };
    Ok(Json(ReadingPage { readings, next_cursor }))
}

/// Report readings of outside sensors, such as a room's temperature
#[utoipa::path(post, path = "/readings", tag = "utilisation", request_body = Readings, responses((status = 200, body = Receipt)))]
async fn add_readings(
    Collector(client): Collector,
    State(app): State<App>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Body(body): Body<Readings>,
) -> Reply<Receipt> {
    body.validate().map_err(Failure::invalid)?;
    if dry_run {
        return Ok(Json(Receipt::default()));
    }
    let sent = body.readings.len();
    spend(&app, &client, Allowance::HistoryEntries, || sent)?;
    let stored = app.store.add_readings(body.readings, chrono::Utc::now()).await?;
    let stored = stored.ok_or_else(|| {
        Failure::invalid(format!("there may be at most {MOST_SENSORS} sensors' names"))
    })?;
    Ok(Json(Receipt { stored, duplicates: sent - stored }))
}
