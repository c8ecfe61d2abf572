//! Makes nodes' histories: each from its checkpoint and what has come since, or else from all its profiles.

use std::collections::{HashMap, VecDeque};

use futures::TryStreamExt;
use profiler_analysis::{History, Settings};
use profiler_core::Time;
use serde::{Deserialize, Serialize};
use sqlx::{query, query_as};

use super::checks::read_checks;
use super::packing::{ProfileRow, select_profiles, short_digest};
use super::{NodeRow, Store, to_json};

/// The profiles of the machine that has had the name `$1` since `$2`. One that arrived late, but was taken
/// before the previous machine's last profile, belongs to that machine.
const ALL_PROFILES: &str = select_profiles!(
    "FROM profiles p WHERE node = $1 AND received_at >= $2 AND ordered_at >= COALESCE(
        (SELECT MAX(ordered_at) FROM profiles WHERE node = $1 AND received_at < $2), ordered_at)
     ORDER BY ordered_at, id"
);
const NEW_PROFILES: &str = select_profiles!(
    "FROM nodes n LEFT JOIN checkpoints c ON c.node = n.name AND c.basis = $2
     JOIN profiles p ON p.node = n.name AND p.id > COALESCE(c.last_profile_id, 0)
     WHERE n.name NAMES ORDER BY p.node, p.ordered_at, p.id"
);
const REPLACE: &str = "
    INSERT INTO checkpoints (node, basis, last_profile_id, body) VALUES ($1, $2, $3, $4)
    ON CONFLICT (node) DO UPDATE SET basis = $2, last_profile_id = $3, body = $4";

/// How far a history has come.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Position {
    replaced_at: Option<Time>,
    last_profile_id: i64,
    last_profile_at: Option<Time>,
    acceptances: usize,
    last_accepted_at: Option<Time>,
}

/// Adds a node's profiles and acceptances to its history, in order of time.
struct Builder {
    history: History,
    position: Position,
    /// The position of the stored checkpoint.
    stored: Position,
    /// The acceptances that have yet to be added.
    accepted: VecDeque<Time>,
    /// Whether something has arrived that belongs before the checkpoint, so that the history must be built from the
    /// start.
    is_out_of_order: bool,
}

impl Builder {
    fn new(node: &NodeRow, accepted: &[Time]) -> Self {
        let mut history = History::default();
        node.replaced_at.into_iter().for_each(|time| history.replace(time));
        let position = Position { replaced_at: node.replaced_at, ..Position::default() };
        Self {
            history,
            position,
            stored: position,
            accepted: accepted.iter().copied().collect(),
            is_out_of_order: false,
        }
    }

    fn resume(checkpoint: &[u8], node: &NodeRow, accepted: &[Time]) -> Option<Self> {
        let (position, history): (Position, _) = postcard::take_from_bytes(checkpoint).ok()?;
        let (added, rest) = accepted.split_at_checked(position.acceptances)?;
        let fits = position.replaced_at == node.replaced_at
            && added.last() == position.last_accepted_at.as_ref()
            && rest.first().is_none_or(|&next| Some(next) >= position.last_profile_at);
        let history = History::from_checkpoint(history).filter(|_| fits)?;
        Some(Self {
            history,
            position,
            stored: position,
            accepted: rest.iter().copied().collect(),
            is_out_of_order: false,
        })
    }

    fn accept_before(&mut self, limit: Time) {
        while let Some(time) = self.accepted.pop_front_if(|time| *time < limit) {
            self.history.accept(time);
            (self.position.acceptances, self.position.last_accepted_at) =
                (self.position.acceptances + 1, Some(time));
        }
    }

    fn push(&mut self, row: &ProfileRow, settings: &Settings) {
        let time = Some(row.ordered_at);
        self.is_out_of_order |=
            time < self.position.last_profile_at || time <= self.position.last_accepted_at;
        if self.is_out_of_order {
            return;
        }
        self.accept_before(row.ordered_at);
        row.profile()
            .iter()
            .for_each(|profile| self.history.push(profile, row.ordered_at, settings));
        (self.position.last_profile_id, self.position.last_profile_at) =
            (self.position.last_profile_id.max(row.id), time);
    }

    /// A new checkpoint, or `None` if the stored one is up to date.
    fn checkpoint(&self) -> Option<Vec<u8>> {
        let position =
            postcard::to_stdvec(&self.position).ok().filter(|_| self.position != self.stored)?;
        Some([position, self.history.to_checkpoint()?].concat())
    }
}

impl Store {
    /// The history of the machine that has each name, in the same order. It stores new checkpoints.
    pub(crate) async fn histories(
        &self,
        nodes: &[NodeRow],
        settings: &Settings,
    ) -> sqlx::Result<Vec<History>> {
        let names = to_json(&Vec::from_iter(nodes.iter().map(|node| &node.name)))?;
        let basis = short_digest(&History::checkpoint_basis(settings));
        let mut builders = self.build(nodes, &names, basis, settings).await?;
        builders.iter_mut().for_each(|builder| builder.accept_before(Time::MAX_UTC));

        let changed = nodes
            .iter()
            .zip(&builders)
            .filter_map(|(node, builder)| Some((node, builder.position, builder.checkpoint()?)));
        let changed = Vec::from_iter(changed);
        if !changed.is_empty() {
            in_transaction!(self, |tx| for (node, position, body) in &changed {
                query(REPLACE)
                    .bind(node.name.as_str())
                    .bind(basis)
                    .bind(position.last_profile_id)
                    .bind(body)
                    .execute(&mut *tx)
                    .await?;
            });
        }

        let sql = || self.with_names("SELECT node, body, accepted_at FROM checks WHERE node NAMES");
        let checks: Vec<(String, String, Option<Time>)> =
            with_pool!(self, |pool| query_as(sql()).bind(&names).fetch_all(pool).await?);
        let checks: HashMap<_, _> = checks
            .iter()
            .map(|(name, body, accepted_at)| (name.as_str(), (body, *accepted_at)))
            .collect();
        let finish = |(node, Builder { mut history, .. }): (&NodeRow, _)| {
            history.retired = node.retired;
            (history.out_of_service, history.overheating) =
                (node.out_of_service(), node.overheating());
            history.instance_type.clone_from(&node.instance_type);
            history.announced_basis.clone_from(&node.announced_basis);
            if let Some((body, accepted_at)) = checks.get(node.name.as_str()) {
                history.add_checks(&read_checks(body, *accepted_at), &node.name);
            }
            history
        };
        Ok(nodes.iter().zip(builders).map(finish).collect())
    }

    async fn build(
        &self,
        nodes: &[NodeRow],
        names: &str,
        basis: i64,
        settings: &Settings,
    ) -> sqlx::Result<Vec<Builder>> {
        with_pool!(self, |pool| {
            let sql = self.with_names(
                "SELECT node, accepted_at FROM acceptances WHERE node NAMES ORDER BY accepted_at",
            );
            let mut accepted = HashMap::<String, Vec<Time>>::new();
            for (name, time) in query_as(sql).bind(names).fetch_all(pool).await? {
                accepted.entry(name).or_default().push(time);
            }
            let accepted =
                |node: &NodeRow| accepted.get(node.name.as_str()).map_or(&[][..], Vec::as_slice);

            let sql = self
                .with_names("SELECT node, body FROM checkpoints WHERE node NAMES AND basis = $2");
            let checkpoints = HashMap::<String, Vec<u8>>::from_iter(
                query_as(sql).bind(names).bind(basis).fetch_all(pool).await?,
            );
            let start = |node: &NodeRow| {
                let checkpoint = checkpoints.get(node.name.as_str());
                let resumed = checkpoint
                    .and_then(|checkpoint| Builder::resume(checkpoint, node, accepted(node)));
                let is_void = checkpoint.is_some() && resumed.is_none();
                let builder = resumed.unwrap_or_else(|| Builder::new(node, accepted(node)));
                // Telling this machine's profiles from its predecessor's needs all of them to be read.
                let is_unsure =
                    node.replaced_at.is_some() && builder.position.last_profile_at.is_none();
                Builder { is_out_of_order: is_void || is_unsure, ..builder }
            };
            let mut builders = Vec::from_iter(nodes.iter().map(start));

            let index: HashMap<&str, usize> =
                nodes.iter().map(|node| node.name.as_str()).zip(0..).collect();
            let mut rows = query_as::<_, ProfileRow>(self.with_names(NEW_PROFILES))
                .bind(names)
                .bind(basis)
                .fetch(pool);
            while let Some(row) = rows.try_next().await? {
                builders[index[row.node.as_str()]].push(&row, settings);
            }
            drop(rows);

            for (node, builder) in
                nodes.iter().zip(&mut builders).filter(|(_, builder)| builder.is_out_of_order)
            {
                *builder = Builder::new(node, accepted(node));
                let since = node.replaced_at.unwrap_or(Time::UNIX_EPOCH);
                let mut rows = query_as::<_, ProfileRow>(ALL_PROFILES)
                    .bind(node.name.as_str())
                    .bind(since)
                    .fetch(pool);
                while let Some(row) = rows.try_next().await? {
                    builder.push(&row, settings);
                }
            }
            Ok(builders)
        })
    }
}
