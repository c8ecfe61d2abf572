//! Singleton documents, stored where every replica can read them.

use profiler_analysis::Assessment;
use profiler_core::Time;
use profiler_core::event::NewEvent;
use profiler_core::kubernetes::LabellerReport;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{query, query_as};

use super::Store;

/// Stores a document, given its name and its body.
pub(super) const REPLACE: &str = "
    INSERT INTO documents (name, version, body) VALUES ($1, 1, $2)
    ON CONFLICT (name) DO UPDATE SET version = documents.version + 1, body = excluded.body";

/// Stores a document, given its name, the version that was read, and its body. It changes no row if the version has
/// moved.
pub(super) const REPLACE_IF_UNCHANGED: &str = "
    INSERT INTO documents (name, version, body) VALUES ($1, $2 + 1, $3)
    ON CONFLICT (name) DO UPDATE SET version = excluded.version, body = excluded.body
    WHERE documents.version = $2";

pub(crate) trait Document:
    Serialize + DeserializeOwned + Default + Send + Sync + Unpin + 'static
{
    const NAME: &str;

    /// Whether the document's default would let the server act where it must not. Such a document is an error if it
    /// cannot be read.
    const IS_SAFEGUARD: bool = false;

    fn replacement(&self) -> sqlx::Result<Replacement> {
        let body = serde_json::to_value(self).map_err(|error| sqlx::Error::Encode(error.into()))?;
        Ok(Replacement { name: Self::NAME, body })
    }
}

/// A document of any type, on its way to the database.
pub(crate) struct Replacement {
    pub(super) name: &'static str,
    pub(super) body: serde_json::Value,
}

impl Document for Assessment {
    const NAME: &str = "assessment";
}

impl Document for LabellerReport {
    const NAME: &str = "labeller";
}

/// What this database has done to Kubernetes. A copy of the database has done nothing.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LabelWrites {
    pub(crate) has_written: bool,
    /// Whether Nodes may still have our taints, which the next dry run then removes.
    pub(crate) may_have_taints: bool,
}

impl Document for LabelWrites {
    const NAME: &str = "label_writes";
    const IS_SAFEGUARD: bool = true;
}

/// The leader's sign of life.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RegroupProgress {
    /// The groups reflect all that had been stored by then.
    pub(crate) caught_up_at: Option<Time>,
}

impl Document for RegroupProgress {
    const NAME: &str = "regroup_progress";
}

impl Store {
    /// Reads a document. A missing document is the default, and so is an unreadable one, unless it is a safeguard.
    pub(crate) async fn document<T: Document>(&self) -> sqlx::Result<T> {
        Ok(self.versioned().await?.0)
    }

    /// Reads a document as [`Self::document`] does, with the number of times that it has been written.
    pub(crate) async fn versioned<T: Document>(&self) -> sqlx::Result<(T, i64)> {
        let sql = "SELECT CAST(body AS TEXT), version FROM documents WHERE name = $1";
        let row: Option<(String, i64)> =
            with_pool!(self, |pool| query_as(sql).bind(T::NAME).fetch_optional(pool).await?);
        let Some((body, version)) = row else { return Ok((T::default(), 0)) };
        match serde_json::from_str(&body) {
            Ok(document) => Ok((document, version)),
            Err(error) => {
                let message =
                    format!("the row {} of the table documents cannot be read ({error})", T::NAME);
                if T::IS_SAFEGUARD {
                    return Err(sqlx::Error::Decode(
                        format!("{message}: restore it, or delete it to go on").into(),
                    ));
                }
                tracing::warn!("{message}, and starts afresh");
                Ok((T::default(), version))
            }
        }
    }

    /// How many times the document has been written.
    pub(crate) async fn version_of<T: Document>(&self) -> sqlx::Result<i64> {
        let sql = "SELECT COALESCE(MAX(version), 0) FROM documents WHERE name = $1";
        with_pool!(self, |pool| sqlx::query_scalar(sql).bind(T::NAME).fetch_one(pool).await)
    }

    pub(crate) async fn put<T: Document>(&self, document: &T) -> sqlx::Result<()> {
        with_pool!(self, |pool| query(REPLACE)
            .bind(T::NAME)
            .bind(Json(document))
            .execute(pool)
            .await
            .map(drop))
    }

    pub(crate) async fn put_all(
        &self,
        documents: &[Replacement],
        events: &[NewEvent],
    ) -> sqlx::Result<()> {
        in_transaction!(self, |tx| {
            for Replacement { name, body } in documents {
                query(REPLACE).bind(name).bind(Json(body)).execute(&mut *tx).await?;
            }
            record_events!(tx, events);
        });
        Ok(())
    }
}
