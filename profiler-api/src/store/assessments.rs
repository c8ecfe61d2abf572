//! What the leader reads before a regrouping and writes after it.

use futures::TryStreamExt;
use profiler_analysis::Assessment;
use profiler_analysis::kubernetes::Binding;
use profiler_analysis::live::AssessmentSummary;
use profiler_analysis::stored::{StoredAssessment, StoredNode, StoredSummary};
use profiler_core::Time;
use profiler_core::event::NewEvent;
use profiler_core::label::LabelChange;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::node::Node;
use sqlx::types::Json;
use sqlx::{query, query_as};

use super::commands::{CLAIM, Completion};
use super::documents::{Document, REPLACE_IF_UNCHANGED};
use super::{Store, from_json, to_json};

/// The group's history follows it, unless the new name has a history of its own.
const RENAME_USAGE: &str = "
    UPDATE usage SET name = $2 WHERE scope = 'group' AND name = $1
    AND NOT EXISTS (SELECT 1 FROM usage u WHERE u.scope = 'group' AND u.name = $2)";
const RETIRE: &str = "
    UPDATE nodes SET retired = TRUE, retired_by_admin = TRUE, retired_with_node = FALSE, offline_since = NULL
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
    /// It covers the profiles until the one time, if there are any, and the checks until the other.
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

/// A node whose history must be read again.
#[derive(Clone)]
pub(crate) struct Pending {
    pub(crate) name: NodeName,
    pub(crate) revision: i64,
    pub(crate) retired: bool,
    pub(crate) replaced_at: Option<Time>,
    pub(crate) announced_basis: Option<String>,
    pub(crate) binding: Option<Binding>,
}

#[derive(sqlx::FromRow)]
struct PendingRow {
    name: String,
    revision: i64,
    retired: bool,
    replaced_at: Option<Time>,
    announced_basis: Option<String>,
    kube_node: Option<String>,
    provider_id: Option<String>,
    instance_type: Option<String>,
    gated: bool,
    deleted: bool,
}

impl PendingRow {
    fn parse(self) -> Option<Pending> {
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
        Some(Pending {
            name: self.name.parse().ok()?,
            revision,
            retired,
            replaced_at,
            announced_basis,
            binding,
        })
    }
}

pub(crate) struct Outcome<'a> {
    /// The version of the assessment that this one follows.
    pub(crate) follows: i64,
    pub(crate) assessment: &'a Assessment,
    /// The nodes that differ, each with the revision that it reflects.
    pub(crate) nodes: Vec<(&'a Node, i64)>,
    pub(crate) changes: &'a [LabelChange],
    pub(crate) completions: Vec<Completion>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) events: Vec<NewEvent>,
}

impl Store {
    /// The nodes that have changed since they were assessed, or all of them.
    pub(crate) async fn pending_nodes(&self, all: bool) -> sqlx::Result<Vec<Pending>> {
        let sql =
            "SELECT name, n.revision, retired, replaced_at, announced_basis,
                       kube_node, provider_id, instance_type, gated, deleted_at IS NOT NULL AS deleted
                   FROM nodes n LEFT JOIN assessments a ON node = name
                   WHERE $1 OR n.revision <> COALESCE(a.revision, -1)";
        let rows: Vec<PendingRow> =
            with_pool!(self, |pool| query_as(sql).bind(all).fetch_all(pool).await?);
        Ok(rows.into_iter().filter_map(PendingRow::parse).collect())
    }

    /// Whether any node awaits the leader, and how many assessments there have been.
    pub(crate) async fn progress(&self) -> sqlx::Result<(bool, i64)> {
        let sql = "SELECT EXISTS (
                       SELECT 1 FROM nodes n LEFT JOIN assessments a ON node = name
                       WHERE n.revision <> COALESCE(a.revision, -1)),
                   COALESCE((SELECT version FROM documents WHERE name = $1), 0)";
        with_pool!(self, |pool| query_as(sql).bind(StoredAssessment::NAME).fetch_one(pool).await)
    }

    /// The last assessment, without its nodes. If it cannot be read, the leader is made to write it again.
    pub(crate) async fn assessment(&self) -> sqlx::Result<Assessment> {
        let (stored, _) = self.versioned::<StoredAssessment>().await?;
        if stored.is_none() {
            let sql = "UPDATE assessments SET revision = -1 WHERE node = (SELECT MIN(node) FROM assessments)";
            with_pool!(self, |pool| query(sql).execute(pool).await.map(drop))?;
        }
        Ok(stored.unwrap_or_default().into())
    }

    /// Has the leader work out again, from its profiles, a node whose row cannot be read.
    pub(super) async fn reassess(&self, node: &str) -> sqlx::Result<()> {
        tracing::warn!("the stored assessment of {node} cannot be read, and is worked out again");
        let sql = "UPDATE assessments SET revision = -1 WHERE node = $1";
        with_pool!(self, |pool| query(sql).bind(node).execute(pool).await.map(drop))
    }

    /// As much of the last assessment and its nodes as can be read, and its version.
    pub(crate) async fn whole_assessment(&self) -> sqlx::Result<(Assessment, i64)> {
        let (stored, version) = self.versioned::<StoredAssessment>().await?;
        if stored.is_none() {
            tracing::warn!("the stored groups cannot be read, and are worked out again");
        }
        let mut assessment = Assessment::from(stored.unwrap_or_default());
        with_pool!(self, |pool| {
            let mut rows =
                query_as::<_, (String, String)>("SELECT node, CAST(body AS TEXT) FROM assessments")
                    .fetch(pool);
            while let Some((name, body)) = rows.try_next().await? {
                match from_json(&body) {
                    Some(node) => assessment.restore(node),
                    None => tracing::warn!(
                        "the stored assessment of {name} cannot be read, and is worked out again"
                    ),
                }
            }
        });
        Ok((assessment, version))
    }

    /// Stores all of it, or else nothing, and then returns `false`: either another server has
    /// assessed meanwhile, or one of the commands has been withdrawn.
    pub(crate) async fn save(&self, outcome: Outcome<'_>) -> sqlx::Result<bool> {
        let Outcome { follows, assessment, nodes, changes, completions, effects, events } = outcome;
        let assessment = Json(StoredAssessment::from(assessment));
        if effects.iter().any(|effect| matches!(effect, Effect::RenameUsage { .. })) {
            self.fold_usage().await?;
        }
        in_transaction!(self, |tx| {
            let fenced = query(REPLACE_IF_UNCHANGED)
                .bind(StoredAssessment::NAME)
                .bind(follows)
                .bind(&assessment);
            if fenced.execute(&mut *tx).await?.rows_affected() == 0 {
                return Ok(false);
            }
            for Completion { id, answer, .. } in &completions {
                if query(CLAIM).bind(id).bind(answer).execute(&mut *tx).await?.rows_affected() == 0
                {
                    return Ok(false);
                }
            }
            for (node, revision) in &nodes {
                let upsert = query(
                    "INSERT INTO assessments (node, revision, has_findings, body, brief) VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (node) DO UPDATE
                     SET revision = $2, has_findings = $3, body = $4, brief = $5",
                );
                upsert
                    .bind(node.name.as_str())
                    .bind(revision)
                    .bind(!node.findings.is_empty())
                    .bind(Json(StoredNode::from((*node).clone())))
                    .bind(to_json(&StoredSummary::from(AssessmentSummary::of(node)))?)
                    .execute(&mut *tx)
                    .await?;
            }
            for change in changes {
                query("INSERT INTO label_changes (node, body) VALUES ($1, $2)")
                    .bind(change.node.as_str())
                    .bind(Json(change))
                    .execute(&mut *tx)
                    .await?;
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
        Ok(true)
    }
}
