//! Things of which there is one, kept where every replica can read them.

use profiler_analysis::Assessment;
use profiler_core::kubernetes::LabellerReport;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{query, query_as};

use super::Store;

/// Takes a name, the version that was read, and a body. It changes no row if the version has moved.
pub(super) const REPLACE_IF_UNCHANGED: &str = "
    INSERT INTO documents (name, version, body) VALUES ($1, $2 + 1, $3)
    ON CONFLICT (name) DO UPDATE SET version = excluded.version, body = excluded.body
    WHERE documents.version = $2";

pub(crate) trait Document:
    Serialize + DeserializeOwned + Default + Send + Sync + Unpin + 'static
{
    const NAME: &str;
}

/// Without its nodes.
impl Document for Assessment {
    const NAME: &str = "assessment";
}

impl Document for LabellerReport {
    const NAME: &str = "labeller";
}

/// What admins have told the labeller.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LabelControl {
    /// Each new one approves the change that is halted at the time.
    pub(crate) confirmations: u64,
    pub(crate) pruned: bool,
}

impl Document for LabelControl {
    const NAME: &str = "label_control";
}

impl Store {
    pub(crate) async fn document<T: Document>(&self) -> sqlx::Result<T> {
        Ok(self.versioned().await?.0)
    }

    pub(super) async fn versioned<T: Document>(&self) -> sqlx::Result<(T, i64)> {
        let sql = "SELECT body, version FROM documents WHERE name = $1";
        let row: Option<(Json<T>, i64)> =
            with_pool!(self, |pool| query_as(sql).bind(T::NAME).fetch_optional(pool).await?);
        Ok(row.map(|(body, version)| (body.0, version)).unwrap_or_default())
    }

    pub(crate) async fn put<T: Document>(&self, document: &T) -> sqlx::Result<()> {
        let sql = "INSERT INTO documents (name, version, body) VALUES ($1, 1, $2)
                   ON CONFLICT (name) DO UPDATE SET version = documents.version + 1, body = excluded.body";
        with_pool!(self, |pool| query(sql)
            .bind(T::NAME)
            .bind(Json(document))
            .execute(pool)
            .await
            .map(drop))
    }
}
