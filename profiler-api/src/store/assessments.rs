//! What the leader reads before a regrouping and writes after it.

use futures::TryStreamExt;
use profiler_analysis::Assessment;
use profiler_analysis::live::Brief;
use profiler_core::label::LabelChange;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::node::Node;
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

use super::Store;
use super::documents::{Document, REPLACE_IF_UNCHANGED};
use super::nodes::parse_name;

/// A node whose history must be read again.
pub(crate) struct Pending {
    pub(crate) name: NodeName,
    pub(crate) revision: i64,
    pub(crate) retired: bool,
}

pub(crate) struct Outcome<'a> {
    /// The version of the assessment that this one follows.
    pub(crate) follows: i64,
    pub(crate) assessment: &'a Assessment,
    /// The nodes that differ, each with the revision that it reflects.
    pub(crate) nodes: Vec<(&'a Node, i64)>,
    pub(crate) changes: &'a [LabelChange],
    pub(crate) renames_done: &'a [i64],
}

impl Store {
    /// The nodes that have changed since they were assessed, or all of them.
    pub(crate) async fn pending_nodes(&self, all: bool) -> sqlx::Result<Vec<Pending>> {
        let sql =
            "SELECT name, n.revision, retired FROM nodes n LEFT JOIN assessments a ON node = name
                   WHERE $1 OR n.revision <> COALESCE(a.revision, -1)";
        let rows: Vec<(String, i64, bool)> =
            with_pool!(self, |pool| query_as(sql).bind(all).fetch_all(pool).await?);
        rows.into_iter()
            .map(|(name, revision, retired)| {
                Ok(Pending { name: parse_name(&name)?, revision, retired })
            })
            .collect()
    }

    /// Whether anything awaits the leader, and how many assessments there have been.
    pub(crate) async fn progress(&self) -> sqlx::Result<(bool, i64)> {
        let sql = "SELECT EXISTS (SELECT 1 FROM renames) OR EXISTS (
                       SELECT 1 FROM nodes n LEFT JOIN assessments a ON node = name
                       WHERE n.revision <> COALESCE(a.revision, -1)),
                   COALESCE((SELECT version FROM documents WHERE name = $1), 0)";
        with_pool!(self, |pool| query_as(sql).bind(Assessment::NAME).fetch_one(pool).await)
    }

    pub(crate) async fn request_rename(
        &self,
        old: &GroupName,
        new: &GroupName,
    ) -> sqlx::Result<()> {
        let sql = "INSERT INTO renames (old_name, new_name) VALUES ($1, $2)";
        with_pool!(self, |pool| query(sql)
            .bind(old.as_str())
            .bind(new.as_str())
            .execute(pool)
            .await
            .map(drop))
    }

    pub(crate) async fn renames(&self) -> sqlx::Result<Vec<(i64, GroupName, GroupName)>> {
        let sql = "SELECT id, old_name, new_name FROM renames ORDER BY id";
        let rows: Vec<(i64, String, String)> =
            with_pool!(self, |pool| query_as(sql).fetch_all(pool).await?);
        let parse = |name: String| name.parse().map_err(sqlx::Error::decode);
        rows.into_iter().map(|(id, old, new)| Ok((id, parse(old)?, parse(new)?))).collect()
    }

    /// The last assessment with all its nodes, and its version.
    pub(crate) async fn whole_assessment(&self) -> sqlx::Result<(Assessment, i64)> {
        let (mut assessment, version) = self.versioned::<Assessment>().await?;
        with_pool!(self, |pool| {
            let mut rows =
                query_scalar::<_, Json<Node>>("SELECT body FROM assessments").fetch(pool);
            while let Some(Json(node)) = rows.try_next().await? {
                assessment.nodes.insert(node.name.clone(), node);
            }
        });
        Ok((assessment, version))
    }

    /// Stores all of it, or nothing and returns `false` if another server has assessed meanwhile.
    pub(crate) async fn save(&self, outcome: Outcome<'_>) -> sqlx::Result<bool> {
        in_transaction!(self, |tx| {
            let fenced = query(REPLACE_IF_UNCHANGED);
            let fenced =
                fenced.bind(Assessment::NAME).bind(outcome.follows).bind(Json(outcome.assessment));
            if fenced.execute(&mut *tx).await?.rows_affected() == 0 {
                return Ok(false);
            }
            for (node, revision) in &outcome.nodes {
                let upsert = query(
                    "INSERT INTO assessments (node, revision, has_findings, body, brief) VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (node) DO UPDATE
                     SET revision = $2, has_findings = $3, body = $4, brief = $5",
                );
                upsert
                    .bind(node.name.as_str())
                    .bind(revision)
                    .bind(!node.findings.is_empty())
                    .bind(Json(node))
                    .bind(super::to_json(&Brief::of(node))?)
                    .execute(&mut *tx)
                    .await?;
            }
            for change in outcome.changes {
                query("INSERT INTO label_changes (node, body) VALUES ($1, $2)")
                    .bind(change.node.as_str())
                    .bind(Json(change))
                    .execute(&mut *tx)
                    .await?;
            }
            for id in outcome.renames_done {
                // The group's history follows it, unless the new name has a history of its own.
                let carry_over = query(
                    "UPDATE usage SET name = r.new_name FROM renames r
                     WHERE r.id = $1 AND scope = 'group' AND name = r.old_name
                     AND NOT EXISTS (SELECT 1 FROM usage u WHERE u.scope = 'group' AND u.name = r.new_name)",
                );
                carry_over.bind(id).execute(&mut *tx).await?;
                query("DELETE FROM renames WHERE id = $1").bind(id).execute(&mut *tx).await?;
            }
        });
        Ok(true)
    }
}
