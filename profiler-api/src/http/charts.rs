//! Rounded and thinned points for drawing. The exact figures are in `profiles`, `load` and `utilisation/history`.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use profiler_core::group::Group;
use profiler_core::metric::Metric;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::period::Moment;
use profiler_core::text::significant;
use profiler_core::usage::{Point, Scope, Series};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::caller::Reader;
use super::extract::Query;
use super::nodes::Named;
use super::utilisation::{End, Start, Subject, history};
use super::{Reply, Routes};
use crate::app::App;
use crate::store::Slice;
use crate::views::usage::Period;

const RUNS: i64 = 80;
const SAMPLES: i64 = 240;
const WEEK: Duration = Duration::from_hours(7 * 24);
const MOST_STEPS: usize = 800;
const PLOTTED_NODES: usize = 400;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(chart_use))
        .routes(routes!(chart_node))
        .routes(routes!(chart_groups))
}

#[derive(Serialize, ToSchema)]
struct UseChart {
    step_s: u32,
    /// Oldest first. Each is the step's start in seconds since 1970, the shares of the CPUs that were used and
    /// allocated, watts, degrees Celsius, and the cores used.
    points: Vec<[Option<f64>; 6]>,
}

impl From<Series> for UseChart {
    fn from(series: Series) -> Self {
        let point = |Point { start, usage }| {
            let figures = [
                usage.utilisation,
                usage.cpu_allocation,
                usage.watts,
                usage.celsius,
                usage.cores_used,
            ];
            let [used, allocated, watts, celsius, cores] =
                figures.map(|figure| figure.map(|value| significant(value, 6)));
            [Some(start.timestamp() as f64), used, allocated, watts, celsius, cores]
        };
        Self { step_s: series.step_s, points: series.points.into_iter().map(point).collect() }
    }
}

/// One subject's use, averaged down to about 800 points
#[utoipa::path(get, path = "/charts/utilisation", tag = "charts", params(Subject, Start, End), responses((status = 200, body = UseChart)))]
async fn chart_use(
    _: Reader,
    State(app): State<App>,
    Query(subject): Query<Subject>,
    Query(start): Query<Start>,
    Query(end): Query<End>,
) -> Reply<UseChart> {
    Ok(Json(history(subject, start, end, MOST_STEPS, &app).await?.into()))
}

#[derive(Serialize, ToSchema)]
struct NodeCharts {
    /// The last 80 runs of the present machine and suite, newest first.
    runs: BTreeMap<Metric, Vec<Run>>,
    /// The last 240 samples, oldest first. Each is its end in seconds since 1970, the share of the CPUs used,
    /// and its length in seconds.
    recent: Vec<[f64; 3]>,
    week: Option<UseChart>,
    /// Whether an admin has asked for a profile that has yet to come.
    is_profile_requested: bool,
}

#[derive(Serialize, ToSchema)]
struct Run {
    /// In seconds since 1970. Null for a score that came with no time.
    time: Option<i64>,
    value: f64,
    /// False if the score is unreliable, or by an older version of the benchmark.
    counts: bool,
}

/// A node's past scores and load
#[utoipa::path(get, path = "/charts/nodes/{name}", tag = "charts", params(Named), responses((status = 200, body = NodeCharts)))]
async fn chart_node(_: Reader, State(app): State<App>, Named { name }: Named) -> Reply<NodeCharts> {
    let store = &app.store;
    let ((node, _), (record, _), profiles, samples) = tokio::try_join!(
        store.node(&name),
        store.live_node(&name),
        store.profiles_of(&name, Slice { after: None, limit: RUNS }),
        store.samples(&name, Slice { after: None, limit: SAMPLES }),
    )?;
    let (mut runs, mut newest_versions) = (BTreeMap::<_, Vec<Run>>::new(), BTreeMap::new());
    let profiles = profiles.rows.iter().filter_map(|(_, profile)| profile.as_ref());
    for profile in profiles.filter(|profile| {
        Some(&profile.suite) == node.suite.as_ref()
            && profile.taken_at.is_none_or(|time| Some(time) >= node.replaced_at)
    }) {
        for (&metric, score) in &profile.scores {
            let version = profile.version(metric);
            runs.entry(metric).or_default().push(Run {
                time: profile.taken_at.map(|time| time.timestamp()),
                value: significant(score.value, 5),
                counts: *newest_versions.entry(metric).or_insert(version) == version
                    && !score.is_spoilt(),
            });
        }
    }
    let samples = samples.rows.iter().rev().filter_map(|(_, sample)| sample.as_ref());
    let recent = samples.map(|sample| {
        let used = significant(sample.cores_used / sample.usable_cores, 3);
        [sample.taken_at.timestamp() as f64, used, sample.seconds.ceil()]
    });
    let week = match Period::of(Moment::Ago(WEEK), None, store, &app.config.retention).await? {
        Some(week) => {
            Some(week.series(Scope::Node, name.as_str(), MOST_STEPS, store).await?.into())
        }
        None => None,
    };
    Ok(Json(NodeCharts {
        runs,
        recent: recent.collect(),
        week,
        is_profile_requested: record.asked,
    }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Axes {
    /// By default, the first metric that the groups have.
    #[param(value_type = Option<String>)]
    across: Option<Metric>,
    /// By default, the first metric of another part of the machine.
    #[param(value_type = Option<String>)]
    up: Option<Metric>,
}

#[derive(Serialize, ToSchema)]
struct GroupsChart {
    /// The metrics that any group has.
    #[schema(value_type = Vec<String>)]
    metrics: Vec<Metric>,
    #[schema(value_type = Option<String>)]
    across: Option<Metric>,
    #[schema(value_type = Option<String>)]
    up: Option<Metric>,
    /// By group. A large group has a sample of its nodes.
    #[schema(value_type = BTreeMap<String, Vec<PlottedNode>>)]
    points: BTreeMap<GroupName, Vec<PlottedNode>>,
}

#[derive(Serialize, ToSchema)]
struct PlottedNode {
    name: NodeName,
    across: f64,
    up: f64,
}

/// The nodes' scores in two metrics, for a scatter plot
#[utoipa::path(get, path = "/charts/groups", tag = "charts", params(Axes), responses((status = 200, body = GroupsChart)))]
async fn chart_groups(
    _: Reader,
    State(app): State<App>,
    Query(axes): Query<Axes>,
) -> Reply<GroupsChart> {
    let cluster = app.cluster().await?;
    let groups = &cluster.assessment.groups;
    let is_measured =
        |metric: &Metric| groups.iter().any(|group| group.centroid.contains_key(metric));
    let metrics = Vec::from_iter(app.config.grouping.catalogue.metrics().filter(is_measured));
    let across = axes.across.filter(is_measured).or(metrics.first().copied());
    let of_another_part =
        metrics.iter().find(|metric| Some(metric.part()) != across.map(Metric::part));
    let up = axes.up.filter(is_measured).or(of_another_part.or(metrics.last()).copied());

    let point = |name: &NodeName| {
        let score = |metric: Option<Metric>| {
            Some(significant(*cluster.node(name)?.scores.get(&metric?)?, 4))
        };
        Some(PlottedNode { name: name.clone(), across: score(across)?, up: score(up)? })
    };
    let sample = |group: &Group| {
        let step = group.nodes.len().div_ceil(PLOTTED_NODES.div_ceil(groups.len())).max(1);
        (group.name.clone(), group.nodes.iter().step_by(step).filter_map(point).collect())
    };
    Ok(Json(GroupsChart { points: groups.iter().map(sample).collect(), metrics, across, up }))
}
