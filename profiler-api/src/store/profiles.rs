//! Stores profiles, and gives them back.

use std::collections::HashSet;

use chrono::TimeDelta;
use profiler_analysis::lifecycle::Happening;
use profiler_core::Time;
use profiler_core::api::Receipt;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::identity::MachineIdentity;
use profiler_core::name::{NodeName, sort_key};
use profiler_core::profile::{self, Profile};
use profiler_core::text::count;
use sha2::{Digest, Sha256};
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

use super::changes::NOTE_CHANGE;
use super::lifecycle::advance_lifecycle;
use super::load::clock_error;
use super::packing::{ADD_PART, ProfileRow, pack, select_profiles};
use super::{Rows, Slice, Store, to_json};

/// Drops the link from the retired node `$1` to a Kubernetes Node that was deleted before `$2`.
const UNBIND_DELETED: &str = "
    UPDATE nodes SET kube_node = NULL, deleted_at = NULL WHERE name = $1 AND retired_at IS NOT NULL AND deleted_at < $2";

const ADD_PROFILE: &str = "
    INSERT INTO profiles (node, digest, ordered_at, received_at, figures, shape_part, inventory_part)
    VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
/// This statement locks the node's row, so that the ids of a node's profiles are in the order of their commits.
const ADD_NODE: &str = "
    INSERT INTO nodes (name, sort_key) VALUES ($1, $2)
    ON CONFLICT (name) DO UPDATE SET profile_asked = nodes.profile_asked";
const REPLACE_INVENTORY: &str = "
    UPDATE nodes SET inventory = $2, inventory_at = $3
    WHERE name = $1 AND (inventory_at IS NULL OR inventory_at <= $3)";
const END_TURN: &str = "UPDATE profile_turns SET until = $2 WHERE node = $1 AND until > $2";
const ADD_ADDRESS: &str =
    "INSERT INTO addresses (node, address) VALUES ($1, $2) ON CONFLICT DO NOTHING";
const NOTE_PROFILE: &str = "
    UPDATE nodes SET profiled_at = $2, profile_basis = $3, machine = $4, profile_asked = FALSE, unfinished_turns = 0
    WHERE name = $1";

/// An import answers no request, and shows only that the node was measured at the profile's own time.
const NOTE_IMPORTED_PROFILE: &str = "
    UPDATE nodes SET profiled_at = $2, profile_basis = $3, machine = $4
    WHERE name = $1 AND (profiled_at IS NULL OR profiled_at < $2)";

/// A profile may come this long after its Node was deleted, from an agent that has yet to be stopped.
const AGENT_LINGERS_FOR: TimeDelta = TimeDelta::minutes(10);

/// Whether anything later than a time is known of a node. Scores with no time may be of any age.
const HAS_LATER_REPORT: &str = "
    SELECT EXISTS (SELECT 1 FROM profiles WHERE node = $1 AND ordered_at > $2)
        OR EXISTS (SELECT 1 FROM latest WHERE node = $1 AND (seen_at > $2 OR $3))
        OR EXISTS (SELECT 1 FROM nodes WHERE name = $1 AND profiled_at IS NOT NULL AND $3)";

/// Where profiles come from, which decides how far their times are believed.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// An admin's import, whose times are taken as they are.
    Import { actor: &'a str },
    /// A single profile, sent at `sent_at` by the sender's clock if it says so.
    Report { sent_at: Option<Time> },
}

impl Source<'_> {
    /// When a profile was taken, by the server's clock.
    fn correct(self, taken_at: Time, now: Time) -> Time {
        let Self::Report { sent_at } = self else { return taken_at };
        let error = clock_error(sent_at, now);
        if error.is_zero() { taken_at } else { (taken_at + error).clamp(Time::UNIX_EPOCH, now) }
    }
}

fn digest(profile: &Profile) -> Vec<u8> {
    let time = profile.taken_at.map_or(i64::MIN, |time| time.timestamp_micros());
    Sha256::new()
        .chain_update(time.to_be_bytes())
        .chain_update(profile.fingerprint())
        .finalize()
        .to_vec()
}

/// Notes that a node has been measured, and on what hardware, as part of a transaction.
macro_rules! note_inventory {
    ($tx:ident, $profile:ident, $inventory:ident, $source:ident, $taken_at:expr, $now:ident) => {{
        let (name, basis) = (
            $profile.node.as_str(),
            profile::basis($inventory, &$profile.suite, &$profile.versions),
        );
        let note = match $source {
            // Whatever the node's clock says, this answers the call for a profile.
            Source::Report { .. } => {
                query(END_TURN).bind(name).bind($now).execute(&mut *$tx).await?;
                Some(query(NOTE_PROFILE).bind(name).bind($now))
            }
            Source::Import { .. } => {
                $profile.taken_at.map(|_| query(NOTE_IMPORTED_PROFILE).bind(name).bind($taken_at))
            }
        };
        if let Some(note) = note {
            let machine = to_json(&MachineIdentity::of($inventory))?;
            note.bind(basis).bind(machine).execute(&mut *$tx).await?;
        }
        let replace = query(REPLACE_INVENTORY).bind(name).bind(Json($inventory)).bind($taken_at);
        if replace.execute(&mut *$tx).await?.rows_affected() > 0 {
            query("DELETE FROM addresses WHERE node = $1").bind(name).execute(&mut *$tx).await?;
            for address in &$inventory.system.addresses {
                query(ADD_ADDRESS).bind(name).bind(address.to_string()).execute(&mut *$tx).await?;
            }
        }
    }};
}

impl Store {
    /// Stores all the profiles or none.
    pub(crate) async fn add_profiles(
        &self,
        mut profiles: Vec<Profile>,
        source: Source<'_>,
        now: Time,
    ) -> sqlx::Result<Receipt> {
        let (sent, mut sorted) = (profiles.len(), Vec::new());
        if matches!(source, Source::Import { .. }) {
            profiles = self.without_stored_runs(profiles).await?;
        }
        for mut profile in profiles {
            // The digest uses the time as sent, so that a repeat is recognised however its time is corrected.
            let digest = digest(&profile);
            profile.taken_at = profile.taken_at.map(|time| source.correct(time, now));
            sorted.push((profile, digest));
        }
        // Node by node, so that two imports at once lock their rows in the same order.
        sorted.sort_by(|(a, _), (b, _)| {
            (&a.node, a.taken_at.unwrap_or(now)).cmp(&(&b.node, b.taken_at.unwrap_or(now)))
        });
        let stored = self.insert_profiles(&sorted, source, now).await?;
        Ok(Receipt { stored, duplicates: sent - stored })
    }

    async fn insert_profiles(
        &self,
        sorted: &[(Profile, Vec<u8>)],
        source: Source<'_>,
        now: Time,
    ) -> sqlx::Result<usize> {
        // A clock that runs ahead must not make one profile the newest for ever.
        let ordered_at = |profile: &Profile| profile.taken_at.map_or(now, |time| time.min(now));
        let mut stored = 0;
        in_transaction!(self, |tx| {
            for of_node in sorted.chunk_by(|a, b| a.0.node == b.0.node) {
                let name = of_node[0].0.node.as_str();
                query(ADD_NODE).bind(name).bind(sort_key(name)).execute(&mut *tx).await?;
                let (before, mut known_parts) = (stored, HashSet::new());
                for (profile, digest) in of_node {
                    let packed = pack(profile)?;
                    let insert = query(ADD_PROFILE)
                        .bind(name)
                        .bind(digest)
                        .bind(ordered_at(profile))
                        .bind(now);
                    let insert = insert.bind(&packed.figures).bind(packed.shape.digest);
                    let insert = insert.bind(packed.inventory.as_ref().map(|part| part.digest));
                    if insert.execute(&mut *tx).await?.rows_affected() == 0 {
                        continue;
                    }
                    stored += 1;
                    for part in packed.inventory.into_iter().chain([packed.shape]) {
                        if known_parts.insert(part.digest) {
                            query(ADD_PART)
                                .bind(name)
                                .bind(part.digest)
                                .bind(part.body)
                                .execute(&mut *tx)
                                .await?;
                        }
                    }
                }
                if stored == before {
                    continue;
                }
                query(NOTE_CHANGE).bind(name).execute(&mut *tx).await?;
                let newest = &of_node[of_node.len() - 1].0;
                let later_news = query_scalar(HAS_LATER_REPORT)
                    .bind(name)
                    .bind(ordered_at(newest))
                    .bind(newest.taken_at.is_none());
                let is_old = matches!(source, Source::Import { .. })
                    && later_news.fetch_one(&mut *tx).await?;
                if !is_old {
                    let unbind = query(UNBIND_DELETED).bind(name).bind(now - AGENT_LINGERS_FOR);
                    unbind.execute(&mut *tx).await?;
                    advance_lifecycle!(tx, &newest.node, Happening::Profiled, now);
                }
                let Some((profile, inventory)) =
                    of_node.iter().rev().find_map(|(p, _)| Some((p, p.inventory.as_ref()?)))
                else {
                    continue;
                };
                note_inventory!(tx, profile, inventory, source, ordered_at(profile), now);
            }
            if let Source::Import { actor } = source
                && stored > 0
            {
                let text = format!("Imported {}.", count(stored, "profile"));
                record_events!(tx, &[NewEvent::new(EventKind::ScoresImported, text).by(actor)]);
            }
        });
        Ok(stored)
    }

    /// All nodes' profiles, in the order in which they arrived, with their ids.
    pub(crate) async fn profiles(&self, slice: Slice<i64>) -> sqlx::Result<Rows<Profile>> {
        let sql = select_profiles!("FROM profiles p WHERE id > $1 ORDER BY id LIMIT $2");
        with_pool!(self, |pool| Rows::read_with(
            query_as(sql).bind(slice.after.unwrap_or(0)).bind(slice.limit).fetch(pool),
            keyed
        )
        .await)
    }

    /// One node's profiles, newest first, with their ids.
    pub(crate) async fn profiles_of(
        &self,
        node: &NodeName,
        slice: Slice<i64>,
    ) -> sqlx::Result<Rows<Profile>> {
        let sql = select_profiles!(
            "FROM profiles p
             WHERE node = $1 AND ($2 IS NULL OR (ordered_at, id) < (SELECT ordered_at, id FROM profiles WHERE id = $2))
             ORDER BY ordered_at DESC, id DESC LIMIT $3"
        );
        with_pool!(self, |pool| Rows::read_with(
            query_as(sql).bind(node.as_str()).bind(slice.after).bind(slice.limit).fetch(pool),
            keyed
        )
        .await)
    }

    /// Up to `limit` of a node's profiles before a time and as many from then on, the nearest first.
    pub(crate) async fn profiles_around(
        &self,
        node: &NodeName,
        time: Time,
        limit: usize,
    ) -> sqlx::Result<[Vec<Profile>; 2]> {
        let read = async |sql: &'static str| {
            let rows: Vec<ProfileRow> = with_pool!(self, |pool| query_as(sql)
                .bind(node.as_str())
                .bind(time)
                .bind(limit as i64)
                .fetch_all(pool)
                .await?);
            sqlx::Result::<Vec<Profile>>::Ok(rows.iter().filter_map(ProfileRow::profile).collect())
        };
        Ok([
            read(select_profiles!("FROM profiles p WHERE node = $1 AND ordered_at < $2 ORDER BY ordered_at DESC LIMIT $3")).await?,
            read(select_profiles!("FROM profiles p WHERE node = $1 AND ordered_at >= $2 ORDER BY ordered_at LIMIT $3")).await?,
        ])
    }

    /// A node's latest profiles, newest first.
    pub(crate) async fn latest_profiles(
        &self,
        node: &NodeName,
        limit: usize,
    ) -> sqlx::Result<Vec<Profile>> {
        let sql =
            select_profiles!("FROM profiles p WHERE node = $1 ORDER BY ordered_at DESC LIMIT $2");
        let rows: Vec<ProfileRow> = with_pool!(self, |pool| {
            query_as(sql).bind(node.as_str()).bind(limit as i64).fetch_all(pool).await?
        });
        Ok(rows.iter().filter_map(ProfileRow::profile).collect())
    }
}

fn keyed(row: ProfileRow) -> (i64, usize, Option<Profile>) {
    (row.id, row.bytes(), row.profile())
}
