//! The nodes that would run a job fastest now.

use axum::Json;
use axum::extract::State;
use profiler_analysis::pick::{Job, parse_memory, rank_with};
use profiler_core::status::Candidate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::caller::Reader;
use super::extract::Query;
use super::{Failure, Reply, Routes};
use crate::app::App;
use crate::snapshot::ClusterSnapshot;

const CLOSEST_SHOWN: usize = 3;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(pick))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PickQuery {
    /// Free cores that the job needs on each node; by default 1.
    cores: Option<u32>,
    /// Free memory that it needs on each node.
    #[param(example = "1G")]
    memory: Option<String>,
    gpus: Option<u16>,
    /// The metric that limits the job. By default, the speed of its cores or of its GPUs.
    #[serde(rename = "for")]
    metric: Option<String>,
    /// How many nodes; by default 1.
    #[param(value_type = Option<u16>, minimum = 1)]
    count: Option<std::num::NonZeroU16>,
    /// The user's Unix groups, with commas between. Nodes that they own are preferred.
    groups: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Picked {
    /// Best first. It is empty if too few fit.
    nodes: Vec<Candidate>,
    /// If too few fit, those that do and those that nearly do.
    closest: Vec<Candidate>,
}

/// The nodes that would run a job fastest now
#[utoipa::path(get, path = "/pick", tag = "load", params(PickQuery), responses((status = 200, body = Picked)))]
async fn pick(_: Reader, State(app): State<App>, Query(needs): Query<PickQuery>) -> Reply<Picked> {
    let catalogue = &app.config.grouping.catalogue;
    let job = Job {
        cores: needs.cores.unwrap_or(1),
        memory_bytes: needs
            .memory
            .as_deref()
            .map_or(Ok(0), parse_memory)
            .map_err(Failure::invalid)?,
        metric: needs
            .metric
            .map(|name| catalogue.find(&name))
            .transpose()
            .map_err(Failure::invalid)?,
        groups: needs
            .groups
            .iter()
            .flat_map(|list| list.split(','))
            .map(|name| name.trim().into())
            .collect(),
    };
    let (cluster, wanted) =
        (ClusterSnapshot::recent(&app).await?, needs.count.map_or(1, |count| count.get().into()));
    let mut ranking = rank_with(&cluster.nodes, &job, needs.gpus.unwrap_or(0).into(), catalogue);
    if ranking.fitting.len() >= wanted {
        ranking.fitting.truncate(wanted);
        return Ok(Json(Picked { nodes: ranking.fitting, closest: Vec::new() }));
    }
    ranking.too_small.truncate(CLOSEST_SHOWN);
    Ok(Json(Picked { nodes: Vec::new(), closest: [ranking.fitting, ranking.too_small].concat() }))
}
