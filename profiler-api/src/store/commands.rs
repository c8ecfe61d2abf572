//! The queue of admins' commands.

use profiler_core::Time;
use profiler_core::event::NewEvent;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

use super::documents::{REPLACE, Replacement};
use super::{Store, from_json, to_json};

/// Claims a command, given its id and an answer, which is null for a command that only starts. It changes no row if the
/// command has been withdrawn.
pub(super) const CLAIM: &str =
    "UPDATE commands SET started = TRUE, answer = $2 WHERE id = $1 AND answer IS NULL";

pub(crate) struct Queued<C> {
    pub(crate) id: i64,
    pub(crate) actor: String,
    pub(crate) command: C,
}

/// A command's answer and its event, which are stored together with its effect.
pub(crate) struct Completion {
    pub(super) id: i64,
    pub(super) answer: Option<String>,
    pub(super) event: Option<NewEvent>,
}

impl<C> Queued<C> {
    pub(crate) fn answered(
        &self,
        answer: &impl Serialize,
        event: Option<NewEvent>,
    ) -> sqlx::Result<Completion> {
        Ok(Completion { answer: Some(to_json(answer)?), ..self.started(event) })
    }

    /// Marks a command as started, where its work is not all in the database and its answer follows later.
    pub(crate) fn started(&self, event: Option<NewEvent>) -> Completion {
        Completion { id: self.id, answer: None, event: event.map(|event| event.by(&self.actor)) }
    }
}

impl Store {
    pub(crate) async fn add_command(
        &self,
        task: &str,
        actor: &str,
        command: &impl Serialize,
        expires_at: Time,
    ) -> sqlx::Result<i64> {
        let sql = "INSERT INTO commands (task, actor, body, expires_at) VALUES ($1, $2, $3, $4) RETURNING id";
        let body = to_json(command)?;
        Ok(in_transaction!(self, |tx| query_scalar(sql)
            .bind(task)
            .bind(actor)
            .bind(&body)
            .bind(expires_at)
            .fetch_one(tx)
            .await?))
    }

    /// A task's waiting commands, oldest first.
    pub(crate) async fn commands<C: DeserializeOwned>(
        &self,
        task: &str,
    ) -> sqlx::Result<Vec<Queued<C>>> {
        let sql = "SELECT id, actor, body FROM commands
                   WHERE task = $1 AND NOT started AND answer IS NULL AND expires_at > $2 ORDER BY id";
        let rows: Vec<(i64, String, String)> = with_pool!(self, |pool| query_as(sql)
            .bind(task)
            .bind(chrono::Utc::now())
            .fetch_all(pool)
            .await?);
        let queued = |(id, actor, body): (_, _, String)| {
            Some(Queued { id, actor, command: from_json(&body)? })
        };
        Ok(rows.into_iter().filter_map(queued).collect())
    }

    pub(crate) async fn answer<A: DeserializeOwned>(&self, id: i64) -> sqlx::Result<Option<A>> {
        let sql = "SELECT answer FROM commands WHERE id = $1";
        let answer: Option<String> =
            with_pool!(self, |pool| query_scalar(sql).bind(id).fetch_one(pool).await?);
        Ok(answer.as_deref().and_then(from_json))
    }

    /// Ends a command with this answer, unless the leader has claimed it.
    pub(crate) async fn withdraw_command(
        &self,
        id: i64,
        answer: &impl Serialize,
    ) -> sqlx::Result<()> {
        let sql =
            "UPDATE commands SET answer = $2 WHERE id = $1 AND NOT started AND answer IS NULL";
        let answer = to_json(answer)?;
        with_pool!(self, |pool| query(sql).bind(id).bind(&answer).execute(pool).await.map(drop))
    }

    /// Stores a command's answer with the documents that it changes, or returns `false` and stores
    /// nothing if it has been withdrawn.
    pub(crate) async fn complete(
        &self,
        completion: Completion,
        documents: &[Replacement],
    ) -> sqlx::Result<bool> {
        in_transaction!(self, |tx| {
            if query(CLAIM)
                .bind(completion.id)
                .bind(&completion.answer)
                .execute(&mut *tx)
                .await?
                .rows_affected()
                == 0
            {
                return Ok(false);
            }
            for Replacement { name, body } in documents {
                query(REPLACE).bind(name).bind(Json(body)).execute(&mut *tx).await?;
            }
            record_events!(tx, completion.event.as_slice());
        });
        Ok(true)
    }
}
