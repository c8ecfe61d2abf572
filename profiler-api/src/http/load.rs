//! Agents' reports.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use profiler_core::Time;
use profiler_core::api::{ActionPage, Done, Receipt, SamplePage};
use profiler_core::check::CheckReport;
use profiler_core::load::{LoadReply, LoadReport};
use utoipa_axum::routes;

use super::admission::ArrivalTime;
use super::caller::{Admin, Reader, Reporter, spend};
use super::extract::{Body, DryRun, Query};
use super::nodes::Named;
use super::page::Paging;
use super::{Failure, Reply, Routes, command};
use crate::access::{Allowance, Client};
use crate::app::App;
use crate::command::FleetCommand;
use crate::store::clock_error;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(add_load))
        .routes(routes!(add_checks))
        .routes(routes!(list_samples))
        .routes(routes!(list_actions))
        .routes(routes!(reprofile_node))
}

/// Report a node's load
///
/// A success means that it is committed. A sample that is sent twice is stored once.
#[utoipa::path(post, path = "/load", tag = "load", request_body = LoadReport, responses((status = 200, body = LoadReply)))]
async fn add_load(
    reporter: Reporter,
    State(app): State<App>,
    Extension(ArrivalTime(arrived)): Extension<ArrivalTime>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Body(report): Body<LoadReport>,
) -> Reply<LoadReply> {
    let client = reporter.speaks_for(&report.node)?;
    report.validate().map_err(Failure::invalid)?;
    if dry_run {
        return Ok(Json(LoadReply::default()));
    }
    if !client.is_admin() {
        spend(&app, &client, Allowance::HistoryEntries, || {
            history_entries(&app, &client, &report, arrived)
        })?;
    }
    Ok(Json(app.ingest_queue.submit(report, arrived).await?))
}

/// How many long-lived history rows a report adds.
fn history_entries(app: &App, client: &Client, report: &LoadReport, arrived: Time) -> usize {
    let clock_error = clock_error(report.sent_at, arrived);
    let totals = report.samples.iter().map(|sample| {
        let of_users = sample.users.iter().flat_map(|user| user.groups.iter().chain([&user.name]));
        let names =
            of_users.chain(&report.agent.owners).map(String::as_str).chain([report.node.as_str()]);
        app.access.rollup_costs.of(client, sample.taken_at + clock_error, sample.seconds, names)
    });
    totals.sum::<usize>() + report.actions.len()
}

/// Report what a node's checks have found
///
/// It replaces the node's last such report. The node must have reported its load or a profile before.
#[utoipa::path(post, path = "/checks", tag = "load", request_body = CheckReport, responses((status = 200, body = Receipt)))]
async fn add_checks(
    reporter: Reporter,
    State(app): State<App>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Body(report): Body<CheckReport>,
) -> Reply<Receipt> {
    let client = reporter.speaks_for(&report.node)?;
    report.validate().map_err(Failure::invalid)?;
    if dry_run {
        return Ok(Json(Receipt::default()));
    }
    spend(&app, &client, Allowance::HistoryEntries, || {
        1 + report.problems.len() + report.errors.len()
    })?;
    let unknown =
        Failure::new(StatusCode::NOT_FOUND, format!("no node has the name {}", report.node));
    let is_new = app.store.add_checks(report, chrono::Utc::now()).await?.ok_or(unknown)?;
    app.changed.notify_one();
    Ok(Json(Receipt { stored: is_new.into(), duplicates: (!is_new).into() }))
}

/// A node's recent samples, newest first
///
/// Older load is in `utilisation/history`.
#[utoipa::path(get, path = "/nodes/{name}/load", tag = "load", params(Named, Paging), responses((status = 200, body = SamplePage)))]
async fn list_samples(
    _: Reader,
    State(app): State<App>,
    Named { name }: Named,
    Query(paging): Query<Paging>,
) -> Reply<SamplePage> {
    let (samples, next_cursor) = paging.cut_rows(app.store.samples(&name, paging.slice()?).await?);
    Ok(Json(SamplePage { samples, next_cursor }))
}

/// What was done to guests' processes for the nodes' owners, newest first
#[utoipa::path(get, path = "/actions", tag = "load", params(Paging), responses((status = 200, body = ActionPage)))]
async fn list_actions(
    _: Reader,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Reply<ActionPage> {
    let (actions, next_cursor) = paging.cut_rows(app.store.actions(paging.slice()?).await?);
    Ok(Json(ActionPage { actions, next_cursor }))
}

/// Ask the node's agent for a profile in its next quiet gap
#[utoipa::path(post, path = "/nodes/{name}/reprofile", tag = "nodes", params(Named), responses((status = 200, body = Done)))]
async fn reprofile_node(
    admin: Admin,
    State(app): State<App>,
    Named { name }: Named,
) -> Reply<Done> {
    command::run(&app, &admin, &FleetCommand::Reprofile { node: name }).await
}
