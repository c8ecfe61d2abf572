//! Labels, and an admin's control of the Kubernetes labeller.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use profiler_core::api::{Done, LabelPage, NodeLabels, Prune, Pruned};
use profiler_core::kubernetes::LabellerReport;
use profiler_core::text::count;
use utoipa_axum::routes;

use super::caller::{Admin, Reader};
use super::extract::{Body, Query};
use super::page::Paging;
use super::{Failure, Reply, Routes};
use crate::app::App;
use crate::kubernetes;
use crate::store::LabelControl;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_labels))
        .routes(routes!(confirm_labels))
        .routes(routes!(prune_labels))
}

fn cluster(app: &App) -> Result<&kube::Client, Failure> {
    let client = app.kubernetes.as_ref().filter(|_| app.config.kubernetes.labels);
    client.ok_or_else(|| {
        Failure::conflict("this server does not label Kubernetes: start it with --kube-labels")
    })
}

/// Each node's labels, and how Kubernetes differs from them
#[utoipa::path(get, path = "/labels", tag = "labels", params(Paging), responses((status = 200, body = LabelPage)))]
async fn list_labels(
    _: Reader,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Reply<LabelPage> {
    let (nodes, next_cursor) =
        paging.cut(app.store.nodes(paging.slice()?, false).await?, |node| node.name.to_string());
    let nodes =
        nodes.into_iter().map(|node| NodeLabels { name: node.name, labels: node.labels }).collect();
    let kubernetes =
        if app.config.kubernetes.labels { Some(app.store.document().await?) } else { None };
    Ok(Json(LabelPage { prefix: app.config.labels.prefix.clone(), kubernetes, nodes, next_cursor }))
}

/// Let a halted mass change go ahead, or resume labelling after a prune
#[utoipa::path(post, path = "/labels/confirm", tag = "labels", responses((status = 200, body = Done)))]
async fn confirm_labels(_: Admin, State(app): State<App>) -> Reply<Done> {
    cluster(&app)?;
    let (control, report): (LabelControl, LabellerReport) =
        (app.store.document().await?, app.store.document().await?);
    let message = match report.halted {
        _ if control.pruned => "Labelling resumes.".into(),
        Some(halt) => format!("Confirmed the change to {}.", count(halt.changing, "Node")),
        None => return Ok(Json(Done { message: "No change is waiting to be confirmed.".into() })),
    };
    app.store
        .put(&LabelControl { confirmations: control.confirmations + 1, pruned: false })
        .await?;
    Ok(Json(Done { message }))
}

/// Remove all our labels from Kubernetes, and pause labelling until it is confirmed
#[utoipa::path(post, path = "/labels/prune", tag = "labels", request_body = Prune, responses((status = 200, body = Pruned)))]
async fn prune_labels(
    _: Admin,
    State(app): State<App>,
    Body(Prune { dry_run }): Body<Prune>,
) -> Reply<Pruned> {
    let (client, dry_run) = (cluster(&app)?, dry_run || app.config.kubernetes.dry_run);
    if !dry_run {
        app.store.put(&LabelControl { pruned: true, ..app.store.document().await? }).await?;
        await_pause(&app).await?;
    }
    Ok(Json(kubernetes::prune(client, &app.config, dry_run).await?))
}

/// The labeller may run in another replica, and would put the labels back.
async fn await_pause(app: &App) -> Result<(), Failure> {
    for _ in 0..600 {
        if app.store.document::<LabellerReport>().await?.pruned {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Err(anyhow::anyhow!("the labeller has not paused yet, so nothing was removed: try again")
        .into())
}
