//! Reads nodes as the last regrouping left them, and records what admins say about them.

use std::collections::HashMap;
use std::net::IpAddr;

use profiler_core::Time;
use profiler_core::inventory::Inventory;
use profiler_core::label::LabelChange;
use profiler_core::name::{NodeKey, NodeName, sort_key};
use profiler_core::node::Node;
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

use super::{Slice, Store};

pub(super) fn parse_name(name: &str) -> sqlx::Result<NodeName> {
    name.parse().map_err(sqlx::Error::decode)
}

pub(super) fn key_after(slice: &Slice<NodeName>) -> Vec<u8> {
    slice.after.as_ref().map_or_else(Vec::new, |name| sort_key(name.as_str()))
}

impl Store {
    /// Nodes in natural order; with `only_findings`, just those that have any.
    pub(crate) async fn nodes(
        &self,
        slice: Slice<NodeName>,
        only_findings: bool,
    ) -> sqlx::Result<Vec<Node>> {
        let sql = "SELECT name, body FROM nodes LEFT JOIN assessments ON node = name
                   WHERE sort_key > $1 AND (has_findings OR NOT $2) ORDER BY sort_key LIMIT $3";
        let rows: Vec<(String, Option<Json<Node>>)> = with_pool!(self, |pool| {
            query_as(sql)
                .bind(key_after(&slice))
                .bind(only_findings)
                .bind(slice.limit)
                .fetch_all(pool)
                .await?
        });
        rows.into_iter()
            .map(|(name, node)| {
                node.map_or_else(|| parse_name(&name).map(Node::new), |node| Ok(node.0))
            })
            .collect()
    }

    /// The node of that name, or else those with that address.
    pub(crate) async fn find_nodes(&self, key: &NodeKey) -> sqlx::Result<Vec<NodeName>> {
        let sql = "SELECT name FROM nodes WHERE name = $1
                   UNION SELECT node FROM addresses JOIN nodes ON name = node
                   WHERE address = $1 AND NOT retired AND NOT EXISTS (SELECT 1 FROM nodes WHERE name = $1)
                   ORDER BY name";
        let names: Vec<String> =
            with_pool!(self, |pool| query_scalar(sql).bind(key.as_str()).fetch_all(pool).await?);
        names.iter().map(|name| parse_name(name)).collect()
    }

    pub(crate) async fn node(&self, name: &NodeName) -> sqlx::Result<(Node, Option<Inventory>)> {
        let sql = "SELECT body, inventory FROM nodes LEFT JOIN assessments ON node = name WHERE name = $1";
        let (node, inventory): (Option<Json<Node>>, Option<Json<Inventory>>) =
            with_pool!(self, |pool| query_as(sql).bind(name.as_str()).fetch_one(pool).await?);
        Ok((
            node.map_or_else(|| Node::new(name.clone()), |node| node.0),
            inventory.map(|inventory| inventory.0),
        ))
    }

    /// A node's label changes, newest first, with their ids.
    pub(crate) async fn label_changes(
        &self,
        node: &NodeName,
        slice: Slice<i64>,
    ) -> sqlx::Result<Vec<(i64, Json<LabelChange>)>> {
        let sql = "SELECT id, body FROM label_changes WHERE node = $1 AND id < $2 ORDER BY id DESC LIMIT $3";
        let before = slice.after.unwrap_or(i64::MAX);
        with_pool!(self, |pool| query_as(sql)
            .bind(node.as_str())
            .bind(before)
            .bind(slice.limit)
            .fetch_all(pool)
            .await)
    }

    pub(crate) async fn addresses(&self) -> sqlx::Result<HashMap<String, Vec<IpAddr>>> {
        // A retired node's address may belong to another machine by now.
        let sql = "SELECT node, address FROM addresses JOIN nodes ON name = node WHERE NOT retired";
        let rows: Vec<(String, String)> =
            with_pool!(self, |pool| query_as(sql).fetch_all(pool).await?);
        let mut by_node = HashMap::<String, Vec<IpAddr>>::new();
        rows.into_iter().for_each(|(node, address)| {
            by_node.entry(node).or_default().extend(address.parse::<IpAddr>())
        });
        Ok(by_node)
    }

    /// It covers the profiles that are here now, and none that arrives later with a later time.
    pub(crate) async fn accept(&self, node: &NodeName) -> sqlx::Result<()> {
        in_transaction!(self, |tx| {
            let newest =
                query_scalar::<_, Time>("SELECT MAX(ordered_at) FROM profiles WHERE node = $1");
            let now = newest.bind(node.as_str()).fetch_one(&mut *tx).await?
                + chrono::TimeDelta::microseconds(1);
            query("UPDATE nodes SET revision = revision + 1 WHERE name = $1")
                .bind(node.as_str())
                .execute(&mut *tx)
                .await?;
            query("INSERT INTO acceptances (node, accepted_at) VALUES ($1, $2)")
                .bind(node.as_str())
                .bind(now)
                .execute(&mut *tx)
                .await?;
        });
        Ok(())
    }

    pub(crate) async fn retire(&self, node: &NodeName) -> sqlx::Result<()> {
        let sql = "UPDATE nodes SET revision = revision + 1, retired = TRUE, retired_by_admin = TRUE WHERE name = $1";
        with_pool!(self, |pool| query(sql).bind(node.as_str()).execute(pool).await.map(drop))
    }
}
