//! The fleet at a glance: totals, what needs attention, and the kinds of machine.

use std::collections::HashSet;

use axum::Json;
use axum::extract::State;
use profiler_analysis::hardware::rank;
use profiler_core::diagnosis::{Diagnosis, diagnose};
use profiler_core::hardware::MachineKind;
use profiler_core::label::Health;
use profiler_core::name::GroupName;
use profiler_core::service::OutState;
use profiler_core::status::{self, NodeStatus};
use profiler_core::text::duration;
use profiler_core::usage::Use;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::caller::Reader;
use super::extract::Query;
use super::{Reply, Routes};
use crate::app::App;
use crate::store::Slice;
use crate::views::schedulers::Schedulers;

const MOST_ROWS: usize = 20;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_overview))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Extent {
    /// Whether to give every row of `attention` and `kinds`, and not only the first 20.
    #[serde(default)]
    all: bool,
}

/// It counts the nodes that are not retired.
#[derive(Serialize, ToSchema)]
struct Overview {
    nodes: usize,
    busy: usize,
    idle: usize,
    /// A node that has never had an agent does not count.
    offline: usize,
    powered_down: usize,
    planned_outage: usize,
    maintenance: usize,
    awaiting_test: usize,
    kept_out: usize,
    degraded: usize,
    unverified: usize,
    free_cores: usize,
    gpus: usize,
    free_gpus: usize,
    /// The highest `cpu_single`.
    fastest_core: Option<f64>,
    #[serde(rename = "use")]
    usage: Use,
    /// What is confirmed comes first.
    attention: Vec<Attention>,
    attention_total: usize,
    /// Fastest first.
    kinds: Vec<MachineKind>,
    kinds_total: usize,
    /// Fastest first.
    groups: Vec<GroupName>,
}

#[derive(Serialize, ToSchema)]
struct Attention {
    #[serde(flatten)]
    diagnosis: Diagnosis,
    /// If it has none, the node is offline, shares its name, or waits for an admin to return it.
    has_findings: bool,
    is_out_of_service: bool,
}

fn is_offline(node: &NodeStatus) -> bool {
    node.state == status::State::Offline && node.seen_at.is_some()
}

/// What a node's status shows to be wrong, apart from any finding.
fn trouble(node: &NodeStatus) -> Option<Attention> {
    let waits_for_admin =
        node.out_of_service.as_ref().filter(|out| out.overrun || out.state == OutState::KeptOut);
    let (problem, remedy) = if let Some(out) = waits_for_admin {
        (format!("it {}", out.in_words()), "Once it is repaired, return it.")
    } else if is_offline(node) {
        let problem = format!("it has been offline for {}", duration(node.silent_for_s?));
        (problem, "Check the machine and its agent, or retire it.")
    } else if node.name_shared {
        ("more than one agent reports under this name".into(), "Give each its own --node.")
    } else {
        return None;
    };
    let diagnosis = Diagnosis {
        name: node.name.to_string(),
        confirmed: true,
        problem,
        since: waits_for_admin.map(|out| out.since).or(node.seen_at),
        cause: None,
        remedy: remedy.into(),
        spared: false,
    };
    Some(Attention {
        diagnosis,
        has_findings: false,
        is_out_of_service: node.out_of_service.is_some(),
    })
}

/// The fleet's totals, what needs attention, and the kinds of machine in service
#[utoipa::path(get, path = "/overview", tag = "load", params(Extent), responses((status = 200, body = Overview)))]
async fn get_overview(
    _: Reader,
    State(app): State<App>,
    Query(Extent { all }): Query<Extent>,
) -> Reply<Overview> {
    let (cluster, with_findings, schedulers) = tokio::try_join!(
        app.cluster(),
        app.store.nodes(Slice::ALL, true),
        Schedulers::read(&app.store, &app.config)
    )?;
    let mut diagnoses = diagnose(&cluster.assessment.kind_findings);
    let is_silenced =
        |name| cluster.node(name).is_some_and(|node| node.is_out(OutState::Maintenance));
    let with_findings =
        Vec::from_iter(with_findings.iter().filter(|node| !is_silenced(&node.name)));
    let of_nodes = with_findings.iter().flat_map(|node| diagnose(&node.findings)).collect();
    diagnoses.extend(schedulers.mark(&app.store, of_nodes).await?);
    let diagnosed = HashSet::<&str>::from_iter(with_findings.iter().map(|node| node.name.as_str()));
    let others = cluster.nodes.iter().filter(|node| !diagnosed.contains(node.name.as_str()));
    let of_findings = diagnoses.into_iter().map(|diagnosis| {
        let node = diagnosis.name.parse().ok().and_then(|name| cluster.node(&name));
        let is_out_of_service = node.is_some_and(|node| node.out_of_service.is_some());
        Attention { diagnosis, has_findings: true, is_out_of_service }
    });
    let mut attention = Vec::from_iter(of_findings.chain(others.filter_map(trouble)));
    attention.sort_by_key(|row| !row.diagnosis.confirmed);
    let kinds =
        rank(cluster.assessment.machine_kinds.clone(), &[], None, &app.config.grouping.catalogue)
            .kinds;

    let count =
        |test: fn(&NodeStatus) -> bool| cluster.nodes.iter().filter(|node| test(node)).count();
    let sum = |figure: fn(&NodeStatus) -> usize| cluster.nodes.iter().map(figure).sum();
    let most = if all { usize::MAX } else { MOST_ROWS };
    Ok(Json(Overview {
        nodes: cluster.nodes.len(),
        busy: count(|node| node.state == status::State::Busy),
        idle: count(|node| node.state == status::State::Idle),
        offline: count(is_offline),
        powered_down: count(|node| node.state == status::State::PoweredDown),
        planned_outage: count(|node| node.state == status::State::PlannedOutage),
        maintenance: count(|node| node.is_out(OutState::Maintenance)),
        awaiting_test: count(|node| node.is_out(OutState::AwaitingTest)),
        kept_out: count(|node| node.is_out(OutState::KeptOut)),
        degraded: count(|node| node.health == Some(Health::Degraded)),
        unverified: count(|node| node.unverified),
        free_cores: sum(|node| node.free_cores.unwrap_or(0) as usize),
        gpus: sum(|node| node.gpus.len()),
        free_gpus: sum(|node| node.free_gpus),
        fastest_core: cluster.nodes.iter().filter_map(NodeStatus::core_speed).reduce(f64::max),
        usage: cluster.utilisation.total.clone(),
        attention_total: attention.len(),
        attention: attention.into_iter().take(most).collect(),
        kinds_total: kinds.len(),
        kinds: kinds.into_iter().take(most).collect(),
        groups: cluster.assessment.groups.iter().map(|group| group.name.clone()).collect(),
    }))
}
