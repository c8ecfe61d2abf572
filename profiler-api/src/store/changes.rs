//! The queue of nodes that await the leader's next pass, and what that pass reads about each.

use profiler_analysis::kubernetes::{Binding, Closure};
use profiler_analysis::{Assessment, heat};
use profiler_core::Time;
use profiler_core::finding::Finding;
use profiler_core::name::NodeName;
use profiler_core::service::OutOfService;
use sqlx::{query_as, query_scalar};

use super::nodes::parse_name;
use super::{Document, Store, from_json, to_json};

/// Queues the node `$1` for the next pass. Every write that the analysis must see has this statement in its
/// transaction.
pub(super) const NOTE_CHANGE: &str = "INSERT INTO node_changes (node) VALUES ($1)";

/// What the analysis needs of a node, apart from its profiles and checks.
#[derive(sqlx::FromRow)]
pub(crate) struct NodeRow {
    #[sqlx(try_from = "String")]
    pub(crate) name: NodeName,
    pub(crate) retired: bool,
    pub(crate) replaced_at: Option<Time>,
    pub(crate) announced_basis: Option<String>,
    pub(crate) instance_type: Option<String>,
    kube_node: Option<String>,
    provider_id: Option<String>,
    gated: bool,
    deleted: bool,
    tainted: bool,
    cordoned: bool,
    being_removed: bool,
    out_of_service: Option<String>,
    overheated_at: Option<Time>,
    overheating: Option<String>,
}

impl NodeRow {
    pub(crate) fn binding(&self) -> Option<Binding> {
        Some(Binding {
            node: self.kube_node.clone()?,
            provider_id: self.provider_id.clone(),
            instance_type: self.instance_type.clone(),
            gated: self.gated,
            deleted: self.deleted,
            tainted: self.tainted,
            closure: (self.being_removed.then_some(Closure::BeingRemoved))
                .or(self.cordoned.then_some(Closure::Cordoned)),
        })
    }

    pub(crate) fn out_of_service(&self) -> Option<Box<OutOfService>> {
        self.out_of_service.as_deref().and_then(from_json)
    }

    pub(super) fn overheating(&self) -> Option<Box<Finding>> {
        Some(heat::finding(&self.name, self.overheated_at?, self.overheating.clone()?).into())
    }
}

impl Store {
    /// The ids of the waiting changes, and their nodes.
    pub(crate) async fn node_changes(&self) -> sqlx::Result<(Vec<i64>, Vec<NodeName>)> {
        let sql = "SELECT id, node FROM node_changes";
        let rows: Vec<(i64, String)> =
            with_pool!(self, |pool| query_as(sql).fetch_all(pool).await?);
        rows.iter().map(|(id, name)| Ok((*id, parse_name(name)?))).collect()
    }

    /// Whether any node awaits the leader, and how many passes there have been.
    pub(crate) async fn progress(&self) -> sqlx::Result<(bool, i64)> {
        let sql = "SELECT EXISTS (SELECT 1 FROM node_changes),
                          COALESCE((SELECT version FROM documents WHERE name = $1), 0)";
        with_pool!(self, |pool| query_as(sql).bind(Assessment::NAME).fetch_one(pool).await)
    }

    /// The nodes that are retired, or those that are not, in natural order.
    pub(crate) async fn node_names(&self, retired: bool) -> sqlx::Result<Vec<NodeName>> {
        // Two statements, so that each can use its index.
        let sql = match retired {
            true => "SELECT name FROM nodes WHERE retired_at IS NOT NULL ORDER BY sort_key",
            false => "SELECT name FROM nodes WHERE retired_at IS NULL ORDER BY sort_key",
        };
        let names: Vec<String> = with_pool!(self, |pool| query_scalar(sql).fetch_all(pool).await?);
        names.iter().map(|name| parse_name(name)).collect()
    }

    /// The rows of those named nodes that are known, in no order.
    pub(crate) async fn node_rows(&self, names: &[NodeName]) -> sqlx::Result<Vec<NodeRow>> {
        let sql = self.with_names(
            "SELECT name, retired_at IS NOT NULL AS retired, replaced_at, announced_basis,
                    kube_node, provider_id, instance_type, gated, deleted_at IS NOT NULL AS deleted,
                    tainted, cordoned_at IS NOT NULL AS cordoned, being_removed, out_of_service, overheated_at, overheating
             FROM nodes WHERE name NAMES",
        );
        with_pool!(self, |pool| query_as(sql).bind(to_json(&names)?).fetch_all(pool).await)
    }
}
