//! Which machine has each name: its Kubernetes Node, when it took the name over, and when it left.

use std::collections::HashMap;

use profiler_analysis::kubernetes::{Binding, Closure, Rebinding};
use profiler_analysis::lifecycle::Happening;
use profiler_core::Time;
use profiler_core::name::NodeName;
use sqlx::{query, query_as, query_scalar};

use super::Store;
use super::changes::NOTE_CHANGE;
use super::lifecycle::advance_lifecycle;
use super::nodes::parse_name;

/// Statements that forget what other machines reported under the name `$1` before the time `$2`.
pub(super) const FORGET_EARLIER_MACHINES: [&str; 5] = [
    "UPDATE nodes SET replaced_at = $2, unfinished_turns = 0, announced_basis = NULL,
        kube_node = NULL, provider_id = NULL, instance_type = NULL, deleted_at = NULL,
        tainted = FALSE, cordoned_at = NULL, being_removed = FALSE, overheated_at = NULL, overheating = NULL
     WHERE name = $1",
    "DELETE FROM addresses WHERE node IN (SELECT name FROM nodes WHERE name = $1 AND profiled_at < $2)",
    "UPDATE nodes SET profiled_at = NULL, machine = NULL, inventory = NULL, inventory_at = NULL
     WHERE name = $1 AND profiled_at < $2",
    "DELETE FROM checks WHERE node = $1 AND changed_at < $2",
    "DELETE FROM latest WHERE node = $1 AND seen_at < $2",
];

/// Notes, as part of a transaction, that another machine has had the node's name since `$time`.
macro_rules! replace_machine {
    ($tx:ident, $node:expr, $time:expr) => {{
        advance_lifecycle!($tx, $node, Happening::Replaced, $time);
        for statement in $crate::store::machines::FORGET_EARLIER_MACHINES {
            query(statement).bind($node.as_str()).bind($time).execute(&mut *$tx).await?;
        }
    }};
}
pub(super) use replace_machine;

/// Putting the start-up taint back on a Node asks for a profile.
const BIND: &str = "
    UPDATE nodes SET kube_node = $2, provider_id = $3, instance_type = $4, gated = $5, deleted_at = NULL,
        profile_asked = profile_asked OR ($5 AND NOT gated AND kube_node IS NOT NULL AND deleted_at IS NULL),
        tainted = $6, being_removed = $7, cordoned_at = CASE WHEN $8 THEN COALESCE(cordoned_at, $9) END
    WHERE name = $1";
const NOTE_DELETION: &str =
    "UPDATE nodes SET deleted_at = $2, gated = FALSE WHERE name = $1 AND deleted_at IS NULL";

impl Store {
    /// When each node that is not retired last sent a report or a measured profile.
    pub(crate) async fn last_heard(&self) -> sqlx::Result<HashMap<String, Time>> {
        let sql = "SELECT name, seen_at, profiled_at FROM nodes LEFT JOIN latest ON node = name WHERE retired_at IS NULL";
        let rows: Vec<(String, Option<Time>, Option<Time>)> =
            with_pool!(self, |pool| query_as(sql).fetch_all(pool).await?);
        Ok(rows
            .into_iter()
            .filter_map(|(name, seen_at, profiled_at)| Some((name, seen_at.max(profiled_at)?)))
            .collect())
    }

    pub(crate) async fn rebind(&self, rebindings: &[&Rebinding], now: Time) -> sqlx::Result<()> {
        in_transaction!(self, |tx| for Rebinding { name, binding, replaced_at } in rebindings {
            query(NOTE_CHANGE).bind(name.as_str()).execute(&mut *tx).await?;
            if binding.deleted {
                query(NOTE_DELETION).bind(name.as_str()).bind(now).execute(&mut *tx).await?;
                continue;
            }
            match *replaced_at {
                Some(time) => replace_machine!(tx, name, time),
                None => drop(advance_lifecycle!(tx, name, Happening::NodeRegistered, now)),
            }
            let Binding { node, provider_id, instance_type, gated, tainted, closure, .. } = binding;
            let bind =
                query(BIND).bind(name.as_str()).bind(node).bind(provider_id).bind(instance_type);
            let bind = bind.bind(gated).bind(tainted).bind(*closure == Some(Closure::BeingRemoved));
            bind.bind(*closure == Some(Closure::Cordoned)).bind(now).execute(&mut *tx).await?;
        });
        Ok(())
    }

    /// The nodes in service whose Nodes were deleted before a time, in natural order.
    pub(super) async fn deleted_before(&self, time: Time) -> sqlx::Result<Vec<NodeName>> {
        let sql = "SELECT name FROM nodes WHERE retired_at IS NULL AND deleted_at IS NOT NULL AND deleted_at < $1";
        let names: Vec<String> =
            with_pool!(self, |pool| query_scalar(sql).bind(time).fetch_all(pool).await?);
        let mut names =
            names.iter().map(|name| parse_name(name)).collect::<sqlx::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }
}
