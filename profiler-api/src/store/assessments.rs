//! The result of the leader's last pass, and the one transaction that replaces it.

use std::collections::BTreeMap;

use profiler_analysis::lifecycle::Happening;
use profiler_analysis::live::AssessmentSummary;
use profiler_analysis::{Assessment, HealthMemory, Pass};
use profiler_core::Time;
use profiler_core::event::NewEvent;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::node::Node;
use profiler_core::text::join;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, query, query_as};

use super::commands::{CLAIM, Completion};
use super::documents::{Document, REPLACE_IF_UNCHANGED};
use super::effects::Effect;
use super::lifecycle::advance_lifecycle;
use super::{ROWS_AT_ONCE, Store, from_json, to_json};

const REPLACE_NODE: &str = "
    INSERT INTO assessments (node, has_findings, body, summary, health) VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (node) DO UPDATE SET has_findings = $2, body = $3, summary = $4, health = $5";
const ADD_LABEL_CHANGE: &str = "INSERT INTO label_changes (node, body) VALUES ($1, $2)";
/// The group's history follows it, unless the new name has a history of its own.
const RENAME_USAGE: &str = "
    UPDATE usage SET name = $2 WHERE scope = 'group' AND name = $1
    AND NOT EXISTS (SELECT 1 FROM usage u WHERE u.scope = 'group' AND u.name = $2)";
const ACCEPT: &str = "INSERT INTO acceptances (node, accepted_at) VALUES ($1, $2)";
const ASK_FOR_PROFILE: &str = "UPDATE nodes SET profile_asked = TRUE WHERE name = $1";

/// The renames to run, in order. One group may take the name that another gives up, so every history first gets a
/// temporary name. A history that cannot take its new name goes back to its old one.
fn renames_at_once(renames: &BTreeMap<GroupName, GroupName>) -> Vec<[String; 2]> {
    let aside = |old| format!("{old} (earlier)");
    let away = renames.keys().map(|old| [old.to_string(), aside(old)]);
    let onward = renames.iter().map(|(old, new)| [aside(old), new.to_string()]);
    let back = renames.keys().map(|old| [aside(old), old.to_string()]);
    away.chain(onward).chain(back).collect()
}

/// What is stored of admins' commands, together with the pass that carried them out.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) completions: Vec<Completion>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) events: Vec<NewEvent>,
    /// What the pass itself means for nodes' life cycles.
    pub(crate) happenings: Vec<(NodeName, Happening<'static>)>,
}

impl Store {
    /// The last assessment, without its nodes.
    pub(crate) async fn assessment(&self) -> sqlx::Result<Assessment> {
        self.document().await
    }

    /// The stored assessments of these nodes, as far as they can be read. A summary that does not match is
    /// written again, since a pass stores only the nodes that have changed.
    pub(crate) async fn stored_nodes(
        &self,
        names: &[NodeName],
    ) -> sqlx::Result<Vec<(Node, HealthMemory)>> {
        let sql = self.with_names(
            "SELECT CAST(body AS TEXT), summary, health FROM assessments WHERE node NAMES",
        );
        let rows: Vec<(String, Option<String>, String)> =
            with_pool!(self, |pool| query_as(sql).bind(to_json(&names)?).fetch_all(pool).await?);
        let mut nodes = Vec::new();
        for (body, summary, health) in rows {
            let Some(node) = from_json::<Node>(&body) else { continue };
            let fresh = to_json(&AssessmentSummary::of(&node))?;
            if summary.as_ref() != Some(&fresh) {
                let sql = "UPDATE assessments SET summary = $2 WHERE node = $1";
                with_pool!(self, |pool| {
                    query(sql).bind(node.name.as_str()).bind(fresh).execute(pool).await.map(drop)
                })?;
            }
            let health = from_json(&health).unwrap_or_else(|| HealthMemory::from_findings(&node));
            nodes.push((node, health));
        }
        Ok(nodes)
    }

    /// Stores a pass that `follows` a version of the assessment, and has taken in the `changes` with these ids.
    ///
    /// It stores nothing and returns `false` if another server has assessed meanwhile, or if one of the
    /// commands has been withdrawn.
    pub(crate) async fn save(
        &self,
        pass: &Pass,
        follows: i64,
        changes: &[i64],
        Outcome { completions, effects, mut events, happenings }: Outcome,
        now: Time,
    ) -> sqlx::Result<bool> {
        let is_rename = |effect: &Effect| matches!(effect, Effect::RenameUsage { .. });
        if !pass.renames.is_empty() || effects.iter().any(is_rename) {
            self.fold_usage().await?;
        }
        in_transaction!(self, |tx| {
            let fenced = query(REPLACE_IF_UNCHANGED).bind(Assessment::NAME).bind(follows);
            if fenced.bind(Json(&pass.assessment)).execute(&mut *tx).await?.rows_affected() == 0 {
                return Ok(false);
            }
            for Completion { id, answer, .. } in &completions {
                if query(CLAIM).bind(id).bind(answer).execute(&mut *tx).await?.rows_affected() == 0
                {
                    return Ok(false);
                }
            }
            for node in pass.changed.iter().map(|name| &pass.assessment.nodes[name]) {
                let summary = to_json(&AssessmentSummary::of(node))?;
                let replace =
                    query(REPLACE_NODE).bind(node.name.as_str()).bind(!node.findings.is_empty());
                replace
                    .bind(Json(node))
                    .bind(summary)
                    .bind(to_json(&pass.assessment.health[&node.name])?)
                    .execute(&mut *tx)
                    .await?;
            }
            for change in &pass.label_changes {
                let add = query(ADD_LABEL_CHANGE).bind(change.node.as_str());
                add.bind(Json(change)).execute(&mut *tx).await?;
            }
            for ids in changes.chunks(ROWS_AT_ONCE) {
                let sql = format!("DELETE FROM node_changes WHERE id IN ({})", join(ids, ", "));
                query(AssertSqlSafe(sql)).persistent(false).execute(&mut *tx).await?;
            }
            for effect in &effects {
                for (sql, name) in effect.statements() {
                    query(sql).bind(name.as_str()).bind(now).execute(&mut *tx).await?;
                }
                match effect {
                    Effect::RenameUsage { old, new } => {
                        query(RENAME_USAGE)
                            .bind(old.as_str())
                            .bind(new.as_str())
                            .execute(&mut *tx)
                            .await?;
                    }
                    Effect::Accept { node, profiles_until: Some(time), .. } => {
                        query(ACCEPT).bind(node.as_str()).bind(time).execute(&mut *tx).await?;
                    }
                    Effect::AskForProfile { node } => {
                        query(ASK_FOR_PROFILE).bind(node.as_str()).execute(&mut *tx).await?;
                    }
                    _ => {}
                }
                if let Some((node, happening)) = effect.node().zip(effect.happening()) {
                    events.extend(advance_lifecycle!(tx, node, happening, now));
                }
            }
            for [old, new] in renames_at_once(&pass.renames) {
                query(RENAME_USAGE).bind(old).bind(new).execute(&mut *tx).await?;
            }
            events.extend_from_slice(&pass.events);
            for (node, happening) in &happenings {
                events.extend(advance_lifecycle!(tx, node, *happening, now));
            }
            record_events!(tx, &events, now);
        });
        Ok(true)
    }
}
