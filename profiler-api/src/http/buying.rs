//! The buyer's questions: is it what we paid for, what changed, and what is it worth?

use std::collections::{BTreeSet, HashMap};

use axum::Json;
use axum::extract::State;
use profiler_analysis::compare::{BeforeAndAfter, RUNS_EACH_SIDE};
use profiler_analysis::delivery::{Evidence, RECENT_PROFILES, Spec, specification_of};
use profiler_analysis::hardware::rank;
use profiler_core::comparison::Comparison;
use profiler_core::delivery::{DeliveryReport, DeliveryRequest, Specification};
use profiler_core::hardware::{HardwareReport, Price, Prices};
use profiler_core::hosts;
use profiler_core::label::Health;
use profiler_core::name::NodeName;
use profiler_core::period::Moment;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::caller::Reader;
use super::extract::{Body, Query};
use super::nodes::Named;
use super::{Failure, Reply, Routes};
use crate::app::{App, Shared};
use crate::views::kinds;

/// How many names in a host list may match no node. Each gets a verdict, so without a limit a short range such
/// as `n[1-100000]` would ask for a huge answer.
const MOST_MISSING: usize = 10_000;

const A_WEEK_AGO: Moment = Moment::Ago(std::time::Duration::from_hours(7 * 24));

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(check_delivery))
        .routes(routes!(write_report))
        .routes(routes!(get_specification))
        .routes(routes!(compare))
        .routes(routes!(list_hardware, price_hardware))
}

/// The names in a host list, or `None` for all nodes.
pub(super) fn selection(list: Option<&str>) -> Result<Option<BTreeSet<NodeName>>, Failure> {
    let Some(list) = list.filter(|list| !hosts::means_all(list)) else { return Ok(None) };
    let names = hosts::expand(list).map_err(Failure::invalid)?;
    names
        .iter()
        .map(|name| name.parse().map_err(Failure::invalid))
        .collect::<Result<_, _>>()
        .map(Some)
}

/// Check nodes against a specification
///
/// It changes nothing. A node does not pass if it is missing, has a confirmed fault, has fallen short in any recent
/// run, or has only unreliable or stale scores.
#[utoipa::path(post, path = "/check", tag = "buying", request_body = DeliveryRequest, responses((status = 200, body = DeliveryReport)))]
async fn check_delivery(
    _: Reader,
    State(app): State<App>,
    Body(request): Body<DeliveryRequest>,
) -> Reply<DeliveryReport> {
    let max_age = app.config.profiles.verified_for();
    let spec = Spec::parse(&request.spec, &app.config.grouping.catalogue, max_age)
        .map_err(Failure::invalid)?;
    let mut unseen = selection(request.nodes.as_deref())?;
    app.wait_until_assessed().await?;
    let (mut verdicts, mut nodes, now) = (Vec::new(), Vec::new(), chrono::Utc::now());
    app.store
        .each_node(unseen.is_some(), true, |node, inventory| {
            if unseen.as_mut().is_none_or(|names| names.remove(&node.name)) {
                nodes.push((node, inventory));
            }
        })
        .await?;
    let names = Vec::from_iter(nodes.iter().map(|(node, _)| node.name.clone()));
    let mut burn_ins = app.store.burn_ins(&names).await?;
    for (node, inventory) in nodes {
        let profiles = &app.store.latest_profiles(&node.name, RECENT_PROFILES).await?;
        let burn_in = burn_ins.remove(node.name.as_str()).and_then(|all| all.decisive);
        let evidence = Evidence { node: &node, inventory: inventory.as_ref(), profiles, burn_in };
        verdicts.push(spec.judge(evidence, now));
    }
    for (name, similar) in with_similar_names(&app, unseen.unwrap_or_default()).await? {
        verdicts.push(spec.judge_missing(name, similar.as_ref()));
    }
    if verdicts.is_empty() {
        return Err(Failure::conflict("there are no nodes to check"));
    }
    verdicts.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Json(spec.report(verdicts, now)))
}

/// Pairs each name that no node has with the node that was probably meant, such as `node07` for `node7`.
async fn with_similar_names(
    app: &Shared,
    missing: BTreeSet<NodeName>,
) -> Result<Vec<(NodeName, Option<NodeName>)>, Failure> {
    match missing.len() {
        0 => return Ok(Vec::new()),
        1..=MOST_MISSING => {}
        count => {
            return Err(Failure::invalid(format!(
                "{count} of the names in the host list are not those of any node, and at most {MOST_MISSING} may be"
            )));
        }
    }
    let known = app.store.node_names(false).await?;
    let known = HashMap::<_, _>::from_iter(
        known.into_iter().map(|name| (hosts::unpadded(name.as_str()), name)),
    );
    let with_similar = |name: NodeName| {
        let similar = known.get(&hosts::unpadded(name.as_str())).cloned();
        (name, similar)
    };
    Ok(missing.into_iter().map(with_similar).collect())
}

/// Check nodes, and get the result as a page to print or send to a vendor
#[utoipa::path(post, path = "/check/html", tag = "buying", request_body = DeliveryRequest, responses((status = 200, body = String, content_type = "text/html")))]
async fn write_report(
    reader: Reader,
    app: State<App>,
    request: Body<DeliveryRequest>,
) -> Result<axum::response::Html<String>, Failure> {
    let Json(report) = check_delivery(reader, app, request).await?;
    Ok(profiler_analysis::delivery::report_page(&report).into())
}

/// The specification that this node, and any like it, would pass
#[utoipa::path(get, path = "/nodes/{name}/specification", tag = "buying", params(Named), responses((status = 200, body = Specification)))]
async fn get_specification(
    _: Reader,
    State(app): State<App>,
    Named { name }: Named,
) -> Reply<Specification> {
    app.wait_until_assessed().await?;
    let (node, inventory) = app.store.node(&name).await?;
    let profiles = &app.store.latest_profiles(&name, RECENT_PROFILES).await?;
    let evidence = Evidence { node: &node, inventory: inventory.as_ref(), profiles, burn_in: None };
    let max_age = app.config.profiles.verified_for();
    let mut spec = specification_of(evidence, &app.config.grouping, max_age, chrono::Utc::now())
        .ok_or_else(|| Failure::conflict(format!("{name} has no reliable scores yet")))?;
    if Health::of(&node.labels) == Some(Health::Degraded) {
        spec.insert_str(0, &format!("# {name} is degraded, so these scores may be too low.\n"));
    }
    Ok(Json(Specification { spec }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Change {
    /// When something was changed: a date or time in UTC, or how long ago. By default, `7d`.
    #[param(value_type = Option<String>, example = "7d")]
    at: Option<Moment>,
    /// A host list such as `n[1-20]`. By default all nodes, the retired ones too.
    nodes: Option<String>,
}

/// Each metric before and after a time, for each kind of machine
#[utoipa::path(get, path = "/compare", tag = "buying", params(Change), responses((status = 200, body = Comparison)))]
async fn compare(
    _: Reader,
    State(app): State<App>,
    Query(change): Query<Change>,
) -> Reply<Comparison> {
    let (settings, at) =
        (&app.config.grouping, change.at.unwrap_or(A_WEEK_AGO).time(chrono::Utc::now()));
    let (mut unseen, mut nodes) = (selection(change.nodes.as_deref())?, Vec::new());
    app.wait_until_assessed().await?;
    app.store
        .each_node(true, false, |node, _| {
            if unseen.as_mut().is_none_or(|names| names.remove(&node.name)) {
                nodes.push((
                    node.kind().unwrap_or("unknown hardware").to_owned(),
                    node.name,
                    node.replaced_at,
                ));
            }
        })
        .await?;
    if let Some(name) = unseen.iter().flatten().next() {
        return Err(Failure::new(
            axum::http::StatusCode::NOT_FOUND,
            format!("no node has the name {name}"),
        ));
    }
    let mut comparison = BeforeAndAfter::default();
    for (kind, name, replaced_at) in nodes {
        let mut sides = app.store.profiles_around(&name, at, RUNS_EACH_SIDE).await?;
        // An earlier machine that had this name may have been of another kind.
        sides.iter_mut().for_each(|side| side.retain(|profile| profile.taken_at >= replaced_at));
        comparison.add(&kind, [&sides[0], &sides[1]], settings);
    }
    Ok(Json(comparison.finish(at, settings)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Ranking {
    /// The metric to rank by. By default, `cpu_multi`.
    metric: Option<String>,
}

async fn hardware(app: &Shared, prices: &[Price], ranking: Ranking) -> Reply<HardwareReport> {
    let catalogue = &app.config.grouping.catalogue;
    let metric =
        ranking.metric.map(|name| catalogue.find(&name)).transpose().map_err(Failure::invalid)?;
    Ok(Json(rank(kinds::all(&app.store).await?, prices, metric, catalogue)))
}

/// The kinds of machine, with the prices in the server's configuration
#[utoipa::path(get, path = "/hardware", tag = "buying", params(Ranking), responses((status = 200, body = HardwareReport)))]
async fn list_hardware(
    _: Reader,
    State(app): State<App>,
    Query(ranking): Query<Ranking>,
) -> Reply<HardwareReport> {
    hardware(&app, &app.config.prices(), ranking).await
}

/// The kinds of machine, ranked with these prices, which are not stored
#[utoipa::path(post, path = "/hardware", tag = "buying", params(Ranking), request_body = Prices, responses((status = 200, body = HardwareReport)))]
async fn price_hardware(
    _: Reader,
    State(app): State<App>,
    Query(ranking): Query<Ranking>,
    Body(Prices { prices }): Body<Prices>,
) -> Reply<HardwareReport> {
    prices.iter().try_for_each(Price::validate).map_err(Failure::invalid)?;
    hardware(&app, &prices, ranking).await
}
