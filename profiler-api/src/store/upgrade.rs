//! Brings a database of any release up to date: the migrations, and the one step that SQL cannot take.

use anyhow::{Context, Result, bail};
use profiler_analysis::HealthMemory;
use profiler_analysis::live::{AssessmentSummary, Latest};
use profiler_core::identity::MachineIdentity;
use profiler_core::node::Node;
use profiler_core::profile::{Cause, Profile, SCORE_RANGE};
use serde_json::{Value, json};
use sqlx::migrate::{Migrate, MigrateError, Migrator};
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

use super::packing::{ADD_PART, Part, pack};
use super::{Pool, Store, from_json, to_json};

pub(super) static POSTGRES_SCHEMA: Migrator = sqlx::migrate!("../migrations/postgres");
pub(super) static SQLITE_SCHEMA: Migrator = sqlx::migrate!("../migrations/sqlite");

/// Old rows are rewritten after this migration, and before the next. An interrupted rewrite starts again, so each of
/// its parts must be idempotent.
pub(super) const REWRITE_AFTER: i64 = 15;

impl Store {
    pub(super) async fn upgrade(&self) -> Result<()> {
        let schema = match self.pool {
            Pool::Postgres(_) => &POSTGRES_SCHEMA,
            Pool::Sqlite(_) => &SQLITE_SCHEMA,
        };
        let upgraded: Result<(), MigrateError> = with_pool!(self, |pool| {
            async {
                // The lock keeps a second server waiting. It ends with the connection if anything fails.
                let mut connection = pool.acquire().await?.detach();
                connection.lock().await?;
                schema.run_to(REWRITE_AFTER, &mut connection).await?;
                let version = query_scalar::<_, i64>("SELECT MAX(version) FROM _sqlx_migrations");
                if version.fetch_one(&mut connection).await? == REWRITE_AFTER {
                    self.rewrite_old_rows().await?;
                }
                schema.run(&mut connection).await?;
                connection.unlock().await
            }
            .await
        });
        if let Err(MigrateError::VersionMissing(version)) = upgraded {
            bail!(
                "a newer release has upgraded this database (migration {version}): run that release, or restore a backup"
            );
        }
        upgraded.context("cannot bring the database's schema up to date")
    }

    async fn rewrite_old_rows(&self) -> sqlx::Result<()> {
        let mut after = Some(0);
        while let Some(id) = after {
            after = self.pack_whole_profiles(id).await?;
        }
        self.rewrite_skips().await?;
        self.identify_machines().await?;
        self.rewrite_report_deadlines().await?;
        let mut after = Some(String::new());
        while let Some(name) = after {
            after = self.rewrite_assessed_nodes(&name).await?;
        }
        self.rewrite_assessment().await
    }

    /// Packs some of the profiles that release 0.1.0 stored whole, which come `after` an id, and returns the last.
    async fn pack_whole_profiles(&self, after: i64) -> sqlx::Result<Option<i64>> {
        let select = "SELECT id, node, CAST(body AS TEXT) FROM profiles
                      WHERE id > $1 AND shape_part IS NULL ORDER BY id LIMIT 1000";
        let update =
            "UPDATE profiles SET figures = $2, shape_part = $3, inventory_part = $4 WHERE id = $1";
        let rows: Vec<(i64, String, String)> =
            with_pool!(self, |pool| query_as(select).bind(after).fetch_all(pool).await?);
        in_transaction!(self, |tx| for (id, node, body) in &rows {
            let (figures, shape, inventory) = match from_json(body).map(without_impossible_scores) {
                Some(profile) => {
                    let packed = pack(&profile)?;
                    (Some(packed.figures), packed.shape, packed.inventory)
                }
                // A profile that cannot be read gets no figures, so readers skip it. Its text is kept.
                None => (None, Part::of_text(body.clone()), None),
            };
            let digest = inventory.as_ref().map(|part| part.digest);
            query(update)
                .bind(id)
                .bind(figures)
                .bind(shape.digest)
                .bind(digest)
                .execute(&mut *tx)
                .await?;
            for part in inventory.into_iter().chain([shape]) {
                query(ADD_PART)
                    .bind(node)
                    .bind(part.digest)
                    .bind(part.body)
                    .execute(&mut *tx)
                    .await?;
            }
        });
        Ok(rows.last().map(|(id, ..)| *id))
    }

    /// Earlier clients gave only words for why they skipped a benchmark, and those of release 0.1.0 counted a
    /// disk's errors among such reasons.
    async fn rewrite_skips(&self) -> sqlx::Result<()> {
        const IO_ERROR: &str = "Input/output error";
        const NOT_ASKED: &str = "not asked for";
        let select = "SELECT node, digest, body FROM profile_parts WHERE body LIKE '%' || $1 || '%' OR body LIKE '%' || $2 || '%'";
        let update = "UPDATE profile_parts SET body = $3 WHERE node = $1 AND digest = $2";
        in_transaction!(self, |tx| {
            let rows: Vec<(String, i64, String)> =
                query_as(select).bind(IO_ERROR).bind(NOT_ASKED).fetch_all(&mut *tx).await?;
            for (node, digest, body) in rows {
                // An inventory may have the words too.
                let Ok(mut shape) = serde_json::from_str::<Profile>(&body) else { continue };
                shape
                    .failed
                    .extend(shape.skipped.extract_if(.., |_, reason| reason.contains(IO_ERROR)));
                let not_asked = shape.skipped.iter().filter(|(_, reason)| *reason == NOT_ASKED);
                shape.causes.extend(not_asked.map(|(&metric, _)| (metric, Cause::NotAsked)));
                query(update)
                    .bind(node)
                    .bind(digest)
                    .bind(to_json(&shape)?)
                    .execute(&mut *tx)
                    .await?;
            }
        });
        Ok(())
    }

    /// Release 0.1.0 did not store when a node's next report is overdue. The migration allows it no time at all.
    async fn rewrite_report_deadlines(&self) -> sqlx::Result<()> {
        let select = "SELECT node, CAST(body AS TEXT) FROM latest WHERE fresh_until = seen_at";
        in_transaction!(self, |tx| {
            let rows: Vec<(String, String)> = query_as(select).fetch_all(&mut *tx).await?;
            for (node, body) in rows {
                let Some(latest) = from_json::<Latest>(&body) else { continue };
                let update = query("UPDATE latest SET fresh_until = $2 WHERE node = $1").bind(node);
                update.bind(latest.seen_at + latest.longest_silence()).execute(&mut *tx).await?;
            }
        });
        Ok(())
    }

    /// Fills in each node's machine identity from its inventory. Earlier releases stored only the machine id apart.
    async fn identify_machines(&self) -> sqlx::Result<()> {
        let select = "SELECT name, CAST(inventory AS TEXT) FROM nodes WHERE inventory IS NOT NULL AND machine IS NULL LIMIT 1000";
        let update = "UPDATE nodes SET machine = $2 WHERE name = $1";
        loop {
            let rows: Vec<(String, String)> =
                with_pool!(self, |pool| query_as(select).fetch_all(pool).await?);
            if rows.is_empty() {
                return Ok(());
            }
            in_transaction!(self, |tx| for (name, inventory) in &rows {
                let machine = MachineIdentity::of(&from_json(inventory).unwrap_or_default());
                query(update).bind(name).bind(to_json(&machine)?).execute(&mut *tx).await?;
            });
        }
    }

    /// Rewrites some of the nodes that come `after` a name, and returns the last of them.
    async fn rewrite_assessed_nodes(&self, after: &str) -> sqlx::Result<Option<String>> {
        let select = "SELECT node, CAST(body AS TEXT) FROM assessments WHERE node > $1 ORDER BY node LIMIT 1000";
        let update = "UPDATE assessments SET body = $2, summary = $3, health = $4 WHERE node = $1";
        let mut rows: Vec<(String, String)> =
            with_pool!(self, |pool| query_as(select).bind(after).fetch_all(pool).await?);
        in_transaction!(self, |tx| for (name, body) in &rows {
            // The leader works out again any that cannot be read.
            let Some(node) = from_json(body).and_then(as_node) else { continue };
            let summary = to_json(&AssessmentSummary::of(&node))?;
            let health = to_json(&HealthMemory::from_findings(&node))?;
            query(update)
                .bind(name)
                .bind(Json(node))
                .bind(summary)
                .bind(health)
                .execute(&mut *tx)
                .await?;
        });
        Ok(rows.pop().map(|(name, _)| name))
    }

    /// The settings were under `settings` in release 0.1.0, and under `grouping` and `metrics` in 0.2.0.
    async fn rewrite_assessment(&self) -> sqlx::Result<()> {
        let select = "SELECT CAST(body AS TEXT) FROM documents WHERE name = 'assessment'";
        let body: Option<String> =
            with_pool!(self, |pool| query_scalar(select).fetch_optional(pool).await?);
        let Some(mut stored @ Value::Object(_)) = body.as_deref().and_then(from_json) else {
            return Ok(());
        };
        if let Some(grouping) =
            ["grouping", "settings"].iter().find_map(|key| stored[key].as_object())
            && !stored["settings"].is_array()
        {
            stored["settings"] = json!([grouping, stored.get("metrics").unwrap_or(&json!({}))]);
        }
        stored.get_mut("kind_findings").into_iter().for_each(name_metrics);
        let update = "UPDATE documents SET body = $1 WHERE name = 'assessment'";
        with_pool!(self, |pool| query(update).bind(Json(&stored)).execute(pool).await.map(drop))
    }
}

/// Release 0.1.0 took scores of any size. One that no benchmark can give is kept as text.
fn without_impossible_scores(mut profile: Profile) -> Profile {
    let impossible = profile.scores.extract_if(.., |_, score| !SCORE_RANGE.contains(&score.value));
    let reasons = impossible
        .map(|(metric, score)| (metric, format!("the score {:e} is out of range", score.value)));
    profile.skipped.extend(reasons);
    profile
}

/// Earlier releases left out a score's time where it was that of the node's last profile.
fn as_node(mut stored: Value) -> Option<Node> {
    name_metrics(stored.get_mut("findings")?);
    let mut node: Node = serde_json::from_value(stored).ok()?;
    for score in node.scores.values_mut() {
        score.taken_at = score.taken_at.or(node.profiled_at);
    }
    Some(node)
}

/// Release 0.2.0 put the metric of a GPU's, the network's or a site's finding under `site_metric`.
fn name_metrics(findings: &mut Value) {
    for finding in findings.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        if let Some(metric @ Value::String(_)) = finding.remove("site_metric") {
            finding.insert("metric".into(), metric);
        }
    }
}
