//! Burn-ins: whether nodes can take one, how far they are, and their results.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use profiler_analysis::live::{Latest, Record};
use profiler_core::api::Receipt;
use profiler_core::burn_in::{BurnIn, BurnInPage, BurnInStatus, check_period};
use profiler_core::name::NodeName;
use profiler_core::text::{join, printable, shortened};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::buying::selection;
use super::caller::{Reader, Reporter, spend};
use super::extract::{Body, DryRun, Query};
use super::{Failure, Reply, Routes};
use crate::access::Allowance;
use crate::app::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_burn_ins, add_burn_in))
}

/// The named nodes that are not retired, or all. A name that matches none is an error.
async fn live_nodes(
    app: &App,
    mut unseen: Option<BTreeSet<NodeName>>,
    mut visit: impl FnMut(Record, Option<Latest>),
) -> Result<(), Failure> {
    let now = chrono::Utc::now();
    let select = |record: Record, latest: Option<Latest>| {
        if unseen.as_mut().is_none_or(|names| names.remove(&record.name)) {
            visit(record, latest.filter(|latest| latest.is_fresh(now)));
        }
    };
    app.store.each_live_node(select).await?;
    unseen.iter().flatten().next().map_or(Ok(()), |name| {
        Err(Failure::new(StatusCode::NOT_FOUND, format!("{name} is retired, or is no node's name")))
    })
}

/// Checks that all these nodes can begin a burn-in now, and returns its length in seconds.
pub(super) async fn admit(
    app: &App,
    nodes: &[NodeName],
    period: Option<Duration>,
) -> Result<f64, Failure> {
    let period = check_period(period.unwrap_or_default()).map_err(Failure::invalid)?;
    let mut refusals = Vec::new();
    live_nodes(app, Some(nodes.iter().cloned().collect()), |record, latest| {
        let obstacle = match latest.map(|latest| latest.agent.burn_in) {
            _ if record.lifecycle.burn_in().is_some() => Some("it has one already".into()),
            None => Some("its agent is not running".into()),
            Some(None) => Some(
                "its agent takes none: it runs with --no-profile, is part of `serve --local` or the demo, or is too old".into(),
            ),
            Some(Some(readiness)) => readiness.obstacle,
        };
        refusals.extend(obstacle.map(|obstacle| format!("{}: {obstacle}", record.name)));
    })
    .await?;
    if refusals.is_empty() {
        return Ok(period.as_secs_f64());
    }
    let reasons = shortened(&printable(&join(refusals, "; ")), 2000);
    Err(Failure::conflict(format!("no burn-in has begun, since some nodes refuse. {reasons}")))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    /// A host list such as `n[1-20]`. By default, all nodes that are not retired.
    nodes: Option<String>,
}

/// Each node's running burn-in and its latest result
///
/// `node-commands` starts and stops them.
#[utoipa::path(get, path = "/burn-ins", tag = "buying", params(Wanted), responses((status = 200, body = BurnInPage)))]
async fn list_burn_ins(
    _: Reader,
    State(app): State<App>,
    Query(wanted): Query<Wanted>,
) -> Reply<BurnInPage> {
    let mut nodes = Vec::new();
    live_nodes(&app, selection(wanted.nodes.as_deref())?, |record, latest| {
        let running_for_s = latest.and_then(|latest| latest.agent.burn_in?.running_for_s);
        let order = record.lifecycle.burn_in();
        nodes.push(BurnInStatus { name: record.name, order, running_for_s, latest: None });
    })
    .await?;
    // Read the results after the orders, so that no burn-in has ended without its result being here.
    let mut results =
        app.store.burn_ins(&Vec::from_iter(nodes.iter().map(|node| node.name.clone()))).await?;
    for node in &mut nodes {
        node.latest = results.remove(node.name.as_str()).and_then(|all| all.latest);
    }
    Ok(Json(BurnInPage { nodes }))
}

/// Report a burn-in
///
/// A failure is a finding. The node must have reported its load or a profile before.
#[utoipa::path(post, path = "/burn-ins", tag = "buying", request_body = BurnIn, responses((status = 200, body = Receipt)))]
async fn add_burn_in(
    reporter: Reporter,
    State(app): State<App>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Body(report): Body<BurnIn>,
) -> Reply<Receipt> {
    let client = reporter.speaks_for(&report.node)?;
    report.validate().map_err(Failure::invalid)?;
    if dry_run {
        return Ok(Json(Receipt::default()));
    }
    spend(&app, &client, Allowance::HistoryEntries, || 1 + report.failures.len())?;
    let unknown =
        Failure::new(StatusCode::NOT_FOUND, format!("no node has the name {}", report.node));
    let is_new = app.store.add_burn_in(report, chrono::Utc::now()).await?.ok_or(unknown)?;
    app.changed.notify_one();
    Ok(Json(Receipt { stored: is_new.into(), duplicates: (!is_new).into() }))
}
