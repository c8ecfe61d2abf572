//! What the leader reads before a regrouping and writes after it.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{TryStreamExt, future};
use profiler_analysis::kubernetes::Binding;
use profiler_analysis::live::AssessmentSummary;
use profiler_analysis::stored::{StoredAssessment, StoredNode, StoredSummary};
use profiler_analysis::{Assessment, NodeUpdate};
use profiler_core::Time;
use profiler_core::event::NewEvent;
use profiler_core::name::{GroupName, NodeName, sort_key};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, query, query_as, query_scalar};

use super::commands::{CLAIM, Completion};
use super::documents::{Document, REPLACE_IF_UNCHANGED};
use super::{Pool, ROWS_AT_ONCE, Store, from_json, to_json};
use crate::command::{Command, FleetCommand};

/// So many updates are worked out at a time. Most regroupings have fewer, and so hold no lock meanwhile.
const UPDATES_AT_ONCE: usize = 1000;

/// The assessment as it was last read or written, with its version.
pub(super) type AssessmentCache = tokio::sync::Mutex<(i64, Arc<Assessment>)>;

/// Whether the node `n` has changed since it was assessed. The index `nodes_changed` narrows the search.
/// Postgres expects most nodes to match, and uses it only if it is asked for the first few by `sort_key`.
const IS_CHANGED: &str = "
    revision <> assessed_revision
    AND revision <> COALESCE((SELECT a.revision FROM assessments a WHERE a.node = n.name), -1)";
const IS_UNCHANGED: &str =
    "UPDATE documents SET version = version WHERE name = $1 AND version = $2";
const NEXT_SERIAL: &str =
    "UPDATE assessment_counter SET last_serial = last_serial + 1 RETURNING last_serial";
/// The serial number moves only if the summary changes.
const REPLACE_NODE: &str = "
    INSERT INTO assessments (node, revision, has_findings, body, brief, serial) VALUES ($1, $2, $3, $4, $5, $6)
    ON CONFLICT (node) DO UPDATE SET revision = $2, has_findings = $3, body = $4, brief = $5,
        serial = CASE WHEN assessments.brief = $5 THEN assessments.serial ELSE $6 END";
/// The group's history follows it, unless the new name has a history of its own.
const RENAME_USAGE: &str = "
    UPDATE usage SET name = $2 WHERE scope = 'group' AND name = $1
    AND NOT EXISTS (SELECT 1 FROM usage u WHERE u.scope = 'group' AND u.name = $2)";
const RETIRE: &str = "
    UPDATE nodes SET retired = TRUE, retired_by_admin = TRUE, retired_with_node = FALSE, offline_since = NULL,
        revision = revision + 1
    WHERE name = $1";
const ACCEPT: &str = "INSERT INTO acceptances (node, accepted_at) VALUES ($1, $2)";
const ACCEPT_CHECKS: &str = "UPDATE checks SET accepted_at = $2 WHERE node = $1";
const ASK_FOR_PROFILE: &str = "UPDATE nodes SET profile_asked = TRUE WHERE name = $1";

/// What an admin's command changes in the database, apart from the assessment.
pub(crate) enum Effect {
    RenameUsage {
        old: GroupName,
        new: GroupName,
    },
    /// It covers the profiles up to `profiles_until`, if there are any, and the checks up to `checks_until`.
    Accept {
        node: NodeName,
        profiles_until: Option<Time>,
        checks_until: Time,
    },
    Retire {
        node: NodeName,
    },
    AskForProfile {
        node: NodeName,
    },
}

/// What the analysis needs of a node, apart from its profiles and checks.
#[derive(Clone)]
pub(crate) struct NodeRow {
    pub(crate) name: NodeName,
    pub(crate) revision: i64,
    /// Whether its stored assessment is of that revision.
    pub(crate) is_assessed: bool,
    pub(crate) retired: bool,
    pub(crate) replaced_at: Option<Time>,
    pub(crate) announced_basis: Option<String>,
    pub(crate) binding: Option<Binding>,
}

#[derive(sqlx::FromRow)]
struct RawNodeRow {
    name: String,
    revision: i64,
    is_assessed: bool,
    retired: bool,
    replaced_at: Option<Time>,
    announced_basis: Option<String>,
    kube_node: Option<String>,
    provider_id: Option<String>,
    instance_type: Option<String>,
    gated: bool,
    deleted: bool,
}

impl RawNodeRow {
    fn parse(self) -> Option<NodeRow> {
        let Self {
            revision,
            retired,
            replaced_at,
            announced_basis,
            provider_id,
            instance_type,
            gated,
            deleted,
            ..
        } = self;
        let binding =
            self.kube_node.map(|node| Binding { node, provider_id, instance_type, gated, deleted });
        Some(NodeRow {
            name: self.name.parse().ok()?,
            is_assessed: self.is_assessed,
            revision,
            retired,
            replaced_at,
            announced_basis,
            binding,
        })
    }
}

pub(crate) struct Outcome {
    /// The version of the assessment that this one follows.
    pub(crate) follows: i64,
    /// It is `None` if only single nodes have changed. The version then stays the same.
    pub(crate) assessment: Option<StoredAssessment>,
    pub(crate) completions: Vec<Completion>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) events: Vec<NewEvent>,
}

impl Store {
    /// The nodes that have changed since they were assessed, and on request all that are in service too,
    /// in natural order.
    pub(crate) async fn changed_nodes(
        &self,
        with_all_in_service: bool,
    ) -> sqlx::Result<Vec<NodeName>> {
        let or_in_service = if with_all_in_service { "NOT retired OR" } else { "" };
        let sql = format!(
            "SELECT name FROM nodes n WHERE ({or_in_service} {IS_CHANGED}) AND sort_key > $1
             ORDER BY sort_key LIMIT {ROWS_AT_ONCE}"
        );
        let (mut names, mut after) = (Vec::new(), Some(Vec::new()));
        while let Some(key) = after {
            let page: Vec<String> =
                with_pool!(self, |pool| query_scalar(AssertSqlSafe(sql.as_str()))
                    .bind(key)
                    .fetch_all(pool)
                    .await?);
            after = page.get(ROWS_AT_ONCE - 1).map(|last| sort_key(last));
            names.extend(page.iter().flat_map(|name| name.parse()));
        }
        Ok(names)
    }

    pub(crate) async fn node_rows(&self, names: &[NodeName]) -> sqlx::Result<Vec<NodeRow>> {
        let sql = self.with_names(
            "SELECT name, n.revision, n.revision = COALESCE(a.revision, -1) AS is_assessed, retired, replaced_at,
                    announced_basis, kube_node, provider_id, instance_type, gated, deleted_at IS NOT NULL AS deleted
             FROM nodes n LEFT JOIN assessments a ON node = name WHERE name NAMES",
        );
        let rows: Vec<RawNodeRow> =
            with_pool!(self, |pool| query_as(sql).bind(to_json(&names)?).fetch_all(pool).await?);
        Ok(rows.into_iter().filter_map(RawNodeRow::parse).collect())
    }

    /// The stored assessments of these nodes, as far as they can be read.
    pub(crate) async fn stored_nodes(&self, names: &[NodeName]) -> sqlx::Result<Vec<StoredNode>> {
        let sql =
            self.with_names("SELECT node, CAST(body AS TEXT) FROM assessments WHERE node NAMES");
        let rows = with_pool!(self, |pool| query_as(sql).bind(to_json(&names)?).fetch(pool));
        let read = |(name, body): (String, String)| {
            let node = from_json(&body);
            if node.is_none() {
                tracing::warn!(
                    "the stored assessment of {name} cannot be read, and is worked out again"
                );
            }
            future::ok(node)
        };
        rows.try_filter_map(read).try_collect().await
    }

    /// Whether any node awaits the leader, and how many passes over the fleet there have been.
    pub(crate) async fn progress(&self) -> sqlx::Result<(bool, i64)> {
        let sql = AssertSqlSafe(format!(
            "SELECT (SELECT name FROM nodes n WHERE {IS_CHANGED} ORDER BY sort_key LIMIT 1) IS NOT NULL,
                    COALESCE((SELECT version FROM documents WHERE name = $1), 0)"
        ));
        with_pool!(self, |pool| query_as(sql).bind(StoredAssessment::NAME).fetch_one(pool).await)
    }

    /// The last assessment, without its nodes. If it cannot be read, the leader is made to write it again.
    pub(crate) async fn assessment(&self) -> sqlx::Result<Arc<Assessment>> {
        let mut cached = self.assessment.lock().await;
        if self.version_of::<StoredAssessment>().await? != cached.0 {
            let (stored, version) = self.versioned::<StoredAssessment>().await?;
            let Some(stored) = stored else {
                let expiry = chrono::Utc::now() + chrono::TimeDelta::minutes(1);
                self.add_command(FleetCommand::TASK, "server", &FleetCommand::Refresh, expiry)
                    .await?;
                return Ok(Arc::default());
            };
            *cached = (version, Arc::new(stored.into()));
        }
        Ok(cached.1.clone())
    }

    /// The same for the leader to go on from, with its version.
    pub(crate) async fn versioned_assessment(&self) -> sqlx::Result<(Assessment, i64)> {
        let (stored, version) = self.versioned::<StoredAssessment>().await?;
        if stored.is_none() {
            tracing::warn!("the stored groups cannot be read, and are worked out again");
        }
        Ok((stored.unwrap_or_default().into(), version))
    }

    /// Has the leader work out again, from its profiles, a node whose row cannot be read.
    pub(super) async fn reassess(&self, node: &str) -> sqlx::Result<()> {
        tracing::warn!("the stored assessment of {node} cannot be read, and is worked out again");
        let sql = "UPDATE nodes SET revision = revision + 1 WHERE name = $1 AND revision = assessed_revision";
        with_pool!(self, |pool| query(sql).bind(node).execute(pool).await.map(drop))
    }

    /// Takes the nodes whose assessments are up to date out of the index of changed ones.
    pub(crate) async fn note_assessed(&self, now: Time) -> sqlx::Result<()> {
        // A row that another writer holds is left for the next time, so that the two cannot deadlock.
        let skip =
            if matches!(self.pool, Pool::Postgres(_)) { "FOR UPDATE OF n SKIP LOCKED" } else { "" };
        // The revisions are compared inside the subquery. If they were compared outside it, Postgres would expect
        // too few nodes to reach the limit, and would read them all in place of the index.
        let sql = format!(
            "UPDATE nodes SET assessed_revision = revision, retired_at = CASE WHEN retired THEN COALESCE(retired_at, $1) END
             WHERE name IN (SELECT name FROM nodes n WHERE revision <> assessed_revision
                            AND (SELECT a.revision = n.revision FROM assessments a WHERE a.node = n.name)
                            ORDER BY sort_key LIMIT {ROWS_AT_ONCE} {skip})"
        );
        loop {
            let note = AssertSqlSafe(sql.as_str());
            let noted =
                with_pool!(self, |pool| query(note).bind(now).execute(pool).await?.rows_affected());
            if noted < ROWS_AT_ONCE as u64 {
                return Ok(());
            }
        }
    }

    /// Stores all of it, or else nothing, and then returns `false`: either another server has
    /// assessed meanwhile, or one of the commands has been withdrawn. `revisions` are those that the
    /// `updates` reflect.
    pub(crate) async fn save(
        &self,
        outcome: Outcome,
        mut updates: impl Iterator<Item = NodeUpdate>,
        revisions: &HashMap<NodeName, i64>,
    ) -> sqlx::Result<bool> {
        let Outcome { follows, assessment, completions, effects, mut events } = outcome;
        let mut next_updates = || {
            tokio::task::block_in_place(|| Vec::from_iter(updates.by_ref().take(UPDATES_AT_ONCE)))
        };
        let mut some = next_updates();
        if effects.iter().any(|effect| matches!(effect, Effect::RenameUsage { .. })) {
            self.fold_usage().await?;
        }
        in_transaction!(self, |tx| {
            let fenced = match &assessment {
                Some(assessment) => query(REPLACE_IF_UNCHANGED)
                    .bind(StoredAssessment::NAME)
                    .bind(follows)
                    .bind(Json(assessment)),
                None => query(IS_UNCHANGED).bind(StoredAssessment::NAME).bind(follows),
            };
            if fenced.execute(&mut *tx).await?.rows_affected() == 0 {
                return Ok(false);
            }
            for Completion { id, answer, .. } in &completions {
                if query(CLAIM).bind(id).bind(answer).execute(&mut *tx).await?.rows_affected() == 0
                {
                    return Ok(false);
                }
            }
            let serial: i64 = query_scalar(NEXT_SERIAL).fetch_one(&mut *tx).await?;
            while !some.is_empty() {
                for NodeUpdate { node, changes, events: of_node } in some {
                    let (name, summary) =
                        (node.name.clone(), StoredSummary::from(AssessmentSummary::of(&node)));
                    let replace = query(REPLACE_NODE)
                        .bind(name.as_str())
                        .bind(revisions.get(&name).unwrap_or(&-1));
                    let replace =
                        replace.bind(!node.findings.is_empty()).bind(Json(StoredNode::from(node)));
                    replace.bind(to_json(&summary)?).bind(serial).execute(&mut *tx).await?;
                    for change in changes {
                        let insert =
                            query("INSERT INTO label_changes (node, body) VALUES ($1, $2)");
                        insert.bind(name.as_str()).bind(Json(change)).execute(&mut *tx).await?;
                    }
                    events.extend(of_node);
                }
                some = next_updates();
            }
            for effect in &effects {
                let statement = match effect {
                    Effect::RenameUsage { old, new } => {
                        query(RENAME_USAGE).bind(old.as_str()).bind(new.as_str())
                    }
                    Effect::Accept { node, profiles_until, checks_until } => {
                        if let Some(time) = profiles_until {
                            query(ACCEPT).bind(node.as_str()).bind(time).execute(&mut *tx).await?;
                        }
                        query(ACCEPT_CHECKS).bind(node.as_str()).bind(checks_until)
                    }
                    Effect::Retire { node } => query(RETIRE).bind(node.as_str()),
                    Effect::AskForProfile { node } => query(ASK_FOR_PROFILE).bind(node.as_str()),
                };
                statement.execute(&mut *tx).await?;
            }
            record_events!(tx, &events);
        });
        if let Some(assessment) = assessment {
            *self.assessment.lock().await = (follows + 1, Arc::new(assessment.into()));
        }
        Ok(true)
    }
}
