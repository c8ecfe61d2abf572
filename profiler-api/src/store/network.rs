//! The nodes that take part in a network test. Each has a row, called its seat, through which its agent and
//! the leader exchange messages, whichever replica the agent reaches.

use std::collections::HashMap;

use profiler_core::name::NodeName;
use profiler_core::network::{NetworkTest, Task, TurnRequest};
use sqlx::{query, query_as, query_scalar};

use super::{Document, Store, from_json, to_json};

impl Document for NetworkTest {
    const NAME: &str = "network_test";
}

impl Store {
    /// Gives these nodes a seat each, and takes all others away.
    pub(crate) async fn call_up(&self, nodes: &[&NodeName]) -> sqlx::Result<()> {
        let wait = to_json(&Task::Wait)?;
        in_transaction!(self, |tx| {
            query("DELETE FROM network_seats").execute(&mut *tx).await?;
            for node in nodes {
                let insert = query("INSERT INTO network_seats (node, task) VALUES ($1, $2)");
                insert.bind(node.as_str()).bind(&wait).execute(&mut *tx).await?;
            }
        });
        Ok(())
    }

    /// Takes away the seats of the nodes that have not answered.
    pub(crate) async fn close_call_up(&self) -> sqlx::Result<()> {
        let sql = "DELETE FROM network_seats WHERE request IS NULL";
        with_pool!(self, |pool| query(sql).execute(pool).await.map(drop))
    }

    /// Each node that has a seat, with its agent's last message.
    pub(crate) async fn seats(&self) -> sqlx::Result<HashMap<String, Option<TurnRequest>>> {
        let sql = "SELECT node, request FROM network_seats";
        let rows: Vec<(String, Option<String>)> =
            with_pool!(self, |pool| query_as(sql).fetch_all(pool).await?);
        Ok(rows
            .into_iter()
            .map(|(node, request)| (node, request.as_deref().and_then(from_json)))
            .collect())
    }

    /// The last message of one node's agent.
    pub(crate) async fn last_request(&self, node: &NodeName) -> sqlx::Result<Option<TurnRequest>> {
        let sql = "SELECT request FROM network_seats WHERE node = $1 AND request IS NOT NULL";
        let request: Option<String> = with_pool!(self, |pool| query_scalar(sql)
            .bind(node.as_str())
            .fetch_optional(pool)
            .await?);
        Ok(request.as_deref().and_then(from_json))
    }

    pub(crate) async fn assign(&self, node: &NodeName, task: &Task) -> sqlx::Result<()> {
        let (sql, task) = ("UPDATE network_seats SET task = $2 WHERE node = $1", to_json(task)?);
        with_pool!(self, |pool| query(sql)
            .bind(node.as_str())
            .bind(&task)
            .execute(pool)
            .await
            .map(drop))
    }

    /// Stores an agent's message, and returns its task.
    pub(crate) async fn network_task(&self, request: &TurnRequest) -> sqlx::Result<Task> {
        let (node, body) = (request.node.as_str(), to_json(request)?);
        with_pool!(self, |pool| {
            let seat: Option<(String, Option<String>)> =
                query_as("SELECT task, request FROM network_seats WHERE node = $1")
                    .bind(node)
                    .fetch_optional(pool)
                    .await?;
            let Some((task, earlier)) = seat else { return Ok(Task::Leave) };
            if earlier.as_ref() != Some(&body) {
                let update = query("UPDATE network_seats SET request = $2 WHERE node = $1");
                update.bind(node).bind(&body).execute(pool).await?;
            }
            Ok(from_json(&task).unwrap_or(Task::Leave))
        })
    }
}
