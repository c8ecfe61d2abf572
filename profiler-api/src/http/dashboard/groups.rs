//! The groups page: each group in brief, and a sample of the nodes for its plot.

use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use profiler_core::hardware::Price;
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::text::significant;
use serde::Deserialize;
use serde_json::{Value, json};

use super::PageNumber;
use crate::app::App;
use crate::http::Reply;
use crate::http::caller::Reader;
use crate::http::extract::Query;
use crate::snapshot::ClusterSnapshot;

const MEMBERS_NAMED: usize = 12;
const POINTS: usize = 400;

#[derive(Deserialize)]
pub(super) struct Axes {
    across: Option<Metric>,
    up: Option<Metric>,
}

pub(super) async fn groups(
    _: Reader,
    State(app): State<App>,
    Query(axes): Query<Axes>,
    Query(page): Query<PageNumber>,
) -> Reply<Value> {
    let (cluster, assessment) =
        tokio::try_join!(ClusterSnapshot::recent(&app), app.store.assessment())?;
    let all = assessment.to_groups();
    let is_measured =
        |metric: &Metric| all.groups.iter().any(|group| group.centroid.contains_key(metric));
    let metrics = Vec::from_iter(app.config.grouping.catalogue.metrics().filter(is_measured));
    let across = axes.across.filter(is_measured).or(metrics.first().copied());
    let of_another_part =
        metrics.iter().find(|metric| Some(metric.part()) != across.map(Metric::part));
    let up = axes.up.filter(is_measured).or(of_another_part.or(metrics.last()).copied());

    let prices: HashMap<String, f64> = app
        .config
        .prices()
        .into_iter()
        .map(|price| (Price::key(&price.name), price.price))
        .collect();
    let point = |name: &NodeName| {
        let scores =
            &cluster.nodes[cluster.nodes.binary_search_by(|node| node.name.cmp(name)).ok()?].scores;
        Some(json!([
            significant(*scores.get(&across?)?, 4),
            significant(*scores.get(&up?)?, 4),
            name
        ]))
    };
    let points_a_group = POINTS.div_ceil(all.groups.len().clamp(1, super::ROWS));
    let mut reply = page.of(&all.groups, |group| {
        let summary = all.summaries.get(&group.name).cloned().unwrap_or_default();
        let names = [group.name.as_str()].into_iter().chain(summary.hardware.first().map(|kind| kind.name.as_str()));
        let sample = group.nodes.iter().step_by(group.nodes.len().div_ceil(points_a_group).max(1));
        json!({
            "name": group.name, "count": group.nodes.len(), "nodes": group.nodes[..group.nodes.len().min(MEMBERS_NAMED)],
            "centroid": group.centroid, "tiers": group.tiers, "points": Vec::from_iter(sample.filter_map(point)),
            "price": names.map(Price::key).find_map(|key| prices.get(&key)), "summary": summary,
        })
    });
    let most = |metric| {
        all.summaries
            .values()
            .filter_map(|summary| summary.times_slowest.get(metric).copied())
            .reduce(f64::max)
    };
    reply["about"] = json!({
        "across": across, "up": up, "metrics": metrics, "fit": all.fit, "separation": all.separation,
        "fastest": metrics.iter().map(|metric| (metric, most(metric))).collect::<HashMap<_, _>>(),
        "waiting": all.waiting.len(), "unreliable": all.unreliable, "prefix": app.config.labels.prefix,
    });
    Ok(Json(reply))
}
