//! The nodes that would run a job fastest now.

use axum::Json;
use axum::extract::State;
use profiler_analysis::pick::{Job, parse_memory};
use profiler_core::status::{PickQuery, Picked};
use utoipa_axum::routes;

use super::caller::Reader;
use super::extract::Query;
use super::{Failure, Reply, Routes};
use crate::app::App;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(pick))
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
        gpus: needs.gpus.unwrap_or(0),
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
    let (cluster, wanted) = (app.cluster().await?, needs.count.map_or(1, usize::from));
    let slurm = cluster.fresh_slurm().map_or(&[][..], |slurm| &slurm.nodes);
    Ok(Json(profiler_analysis::pick::pick(&cluster.nodes, slurm, &job, wanted, catalogue)))
}
