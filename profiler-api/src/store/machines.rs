//! Which machine has each name: its Kubernetes Node, when it took the name over, and when it left.

use std::collections::HashMap;

use chrono::TimeDelta;
use profiler_analysis::kubernetes::{Binding, Rebinding};
use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::name::NodeName;
use sqlx::{query, query_as, query_scalar};

use super::Store;

/// A Node that is deleted and registers again at once, as a kubelet may, does not retire.
const DELETION_GRACE: TimeDelta = TimeDelta::seconds(20);

/// Statements that forget what other machines reported under the name `$1` before the time `$2`.
pub(super) const REPLACE_MACHINE: [&str; 5] = [
    "UPDATE nodes SET replaced_at = $2, retired = FALSE, retired_by_admin = FALSE, retired_with_node = FALSE,
        offline_since = NULL, unfinished_turns = 0, announced_basis = NULL,
        kube_node = NULL, provider_id = NULL, instance_type = NULL, deleted_at = NULL
     WHERE name = $1",
    "DELETE FROM addresses WHERE node IN (SELECT name FROM nodes WHERE name = $1 AND profiled_at < $2)",
    "UPDATE nodes SET profiled_at = NULL, machine_id = NULL, inventory = NULL, inventory_at = NULL
     WHERE name = $1 AND profiled_at < $2",
    "DELETE FROM checks WHERE node = $1 AND changed_at < $2",
    "DELETE FROM latest WHERE node = $1 AND seen_at < $2",
];

const BIND: &str = "
    UPDATE nodes SET kube_node = $2, provider_id = $3, instance_type = $4, gated = $5, deleted_at = NULL,
        retired = retired AND NOT retired_with_node, retired_by_admin = retired_by_admin AND NOT retired_with_node,
        retired_with_node = FALSE, revision = revision + 1
    WHERE name = $1";
const NOTE_DELETION: &str = "
    UPDATE nodes SET deleted_at = $2, gated = FALSE, revision = revision + 1
    WHERE name = $1 AND deleted_at IS NULL";

impl Store {
    /// When each node that is not retired last sent a report or a measured profile.
    pub(crate) async fn last_heard(&self) -> sqlx::Result<HashMap<String, Time>> {
        let sql = "SELECT name, seen_at, profiled_at FROM nodes LEFT JOIN latest ON node = name WHERE NOT retired";
        let rows: Vec<(String, Option<Time>, Option<Time>)> =
            with_pool!(self, |pool| query_as(sql).fetch_all(pool).await?);
        Ok(rows
            .into_iter()
            .filter_map(|(name, seen_at, profiled_at)| Some((name, seen_at.max(profiled_at)?)))
            .collect())
    }

    pub(crate) async fn rebind(&self, rebindings: &[&Rebinding], now: Time) -> sqlx::Result<()> {
        in_transaction!(self, |tx| for Rebinding { name, binding, replaced_at } in rebindings {
            if binding.deleted {
                query(NOTE_DELETION).bind(name.as_str()).bind(now).execute(&mut *tx).await?;
                continue;
            }
            for statement in REPLACE_MACHINE.into_iter().filter(|_| replaced_at.is_some()) {
                query(statement).bind(name.as_str()).bind(replaced_at).execute(&mut *tx).await?;
            }
            let Binding { node, provider_id, instance_type, gated, .. } = binding;
            let bind =
                query(BIND).bind(name.as_str()).bind(node).bind(provider_id).bind(instance_type);
            bind.bind(gated).execute(&mut *tx).await?;
        });
        Ok(())
    }

    /// Retires the nodes whose Nodes have been deleted. An agent that lingers does not bring one back.
    pub(crate) async fn retire_deleted(&self, now: Time) -> sqlx::Result<usize> {
        let any = "SELECT EXISTS (SELECT 1 FROM nodes WHERE NOT retired AND deleted_at IS NOT NULL AND deleted_at < $1)";
        let sql =
            "UPDATE nodes SET retired = TRUE, retired_by_admin = TRUE, retired_with_node = TRUE,
                       offline_since = NULL, revision = revision + 1
                   WHERE NOT retired AND deleted_at IS NOT NULL AND deleted_at < $1 RETURNING name";
        let cutoff = now - DELETION_GRACE;
        let is_any: bool =
            with_pool!(self, |pool| query_scalar(any).bind(cutoff).fetch_one(pool).await?);
        if !is_any {
            return Ok(0);
        }
        let event = |node: NodeName| {
            NewEvent::new(
                EventKind::NodeRetired,
                format!("{node} is retired: its Kubernetes Node was deleted."),
            )
            .about(&node)
        };
        Ok(in_transaction!(self, |tx| {
            let names: Vec<String> = query_scalar(sql).bind(cutoff).fetch_all(&mut *tx).await?;
            record_events!(
                tx,
                &Vec::from_iter(names.iter().flat_map(|name| name.parse()).map(event))
            );
            names.len()
        }))
    }
}
