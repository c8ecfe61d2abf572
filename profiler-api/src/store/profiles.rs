//! Every profile that was ever received, and the histories made from them.

use futures::TryStreamExt;
use profiler_analysis::{History, Settings};
use profiler_core::Time;
use profiler_core::api::Receipt;
use profiler_core::name::{NodeName, sort_key};
use profiler_core::profile::Profile;
use sha2::{Digest, Sha256};
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

use super::{Slice, Store};

fn digest(profile: &Profile) -> Vec<u8> {
    let time = profile.taken_at.map_or(i64::MIN, |time| time.timestamp_micros());
    Sha256::new()
        .chain_update(time.to_be_bytes())
        .chain_update(profile.fingerprint())
        .finalize()
        .to_vec()
}

impl Store {
    /// Stores all the profiles or none.
    pub(crate) async fn add_profiles(
        &self,
        profiles: &[Profile],
        now: Time,
    ) -> sqlx::Result<Receipt> {
        // Node by node, so that two imports at once lock their rows in the same order.
        let mut sorted: Vec<&Profile> = profiles.iter().collect();
        sorted.sort_by_key(|profile| (&profile.node, profile.taken_at.unwrap_or(now)));
        // A clock that runs ahead must not make one profile the newest for ever.
        let ordered_at = |profile: &Profile| profile.taken_at.map_or(now, |time| time.min(now));
        let mut stored = 0;
        in_transaction!(self, |tx| for of_node in sorted.chunk_by(|a, b| a.node == b.node) {
            let name = of_node[0].node.as_str();
            query("INSERT INTO nodes (name, sort_key, revision) VALUES ($1, $2, 0) ON CONFLICT DO NOTHING")
                .bind(name).bind(sort_key(name)).execute(&mut *tx).await?;
            let before = stored;
            for profile in of_node {
                let insert = query(
                    "INSERT INTO profiles (node, digest, ordered_at, received_at, body)
                     VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
                );
                let insert = insert
                    .bind(name)
                    .bind(digest(profile))
                    .bind(ordered_at(profile))
                    .bind(now)
                    .bind(Json(profile));
                stored += insert.execute(&mut *tx).await?.rows_affected() as usize;
            }
            if stored == before {
                continue;
            }
            query("UPDATE nodes SET revision = revision + 1, retired = FALSE, retired_by_admin = FALSE WHERE name = $1")
                .bind(name)
                .execute(&mut *tx)
                .await?;
            let Some((profile, inventory)) =
                of_node.iter().rev().find_map(|p| Some((p, p.inventory.as_ref()?)))
            else {
                continue;
            };
            // Whatever the node's clock says, this answers the call for a profile.
            query("UPDATE nodes SET profiled_at = $2, profile_basis = $3, profile_asked = FALSE WHERE name = $1")
                .bind(name).bind(now).bind(inventory.profile_basis(&profile.suite)).execute(&mut *tx).await?;
            query("DELETE FROM profile_turns WHERE node = $1").bind(name).execute(&mut *tx).await?;
            let update = query(
                "UPDATE nodes SET inventory = $2, inventory_at = $3
                 WHERE name = $1 AND (inventory_at IS NULL OR inventory_at <= $3)",
            );
            if update
                .bind(name)
                .bind(Json(inventory))
                .bind(ordered_at(profile))
                .execute(&mut *tx)
                .await?
                .rows_affected()
                > 0
            {
                query("DELETE FROM addresses WHERE node = $1").bind(name).execute(&mut *tx).await?;
                for address in &inventory.system.addresses {
                    query("INSERT INTO addresses (node, address) VALUES ($1, $2) ON CONFLICT DO NOTHING")
                        .bind(name).bind(address.to_string()).execute(&mut *tx).await?;
                }
            }
        });
        Ok(Receipt { stored, duplicates: profiles.len() - stored })
    }

    /// All nodes' profiles, in the order in which they arrived, with their ids.
    pub(crate) async fn profiles(
        &self,
        slice: Slice<i64>,
    ) -> sqlx::Result<Vec<(i64, Json<Profile>)>> {
        let sql = "SELECT id, body FROM profiles WHERE id > $1 ORDER BY id LIMIT $2";
        with_pool!(self, |pool| query_as(sql)
            .bind(slice.after.unwrap_or(0))
            .bind(slice.limit)
            .fetch_all(pool)
            .await)
    }

    /// One node's profiles, newest first, with their ids.
    pub(crate) async fn profiles_of(
        &self,
        node: &NodeName,
        slice: Slice<i64>,
    ) -> sqlx::Result<Vec<(i64, Json<Profile>)>> {
        let sql = "SELECT id, body FROM profiles
                   WHERE node = $1 AND ($2 IS NULL OR (ordered_at, id) < (SELECT ordered_at, id FROM profiles WHERE id = $2))
                   ORDER BY ordered_at DESC, id DESC LIMIT $3";
        with_pool!(self, |pool| query_as(sql)
            .bind(node.as_str())
            .bind(slice.after)
            .bind(slice.limit)
            .fetch_all(pool)
            .await)
    }

    /// Folds a node's profiles and acceptances, in order of time.
    pub(crate) async fn history(
        &self,
        node: &NodeName,
        settings: &Settings,
    ) -> sqlx::Result<History> {
        let mut history = History::default();
        with_pool!(self, |pool| {
            let accepted: Vec<Time> = query_scalar(
                "SELECT accepted_at FROM acceptances WHERE node = $1 ORDER BY accepted_at",
            )
            .bind(node.as_str())
            .fetch_all(pool)
            .await?;
            let mut accepted = accepted.into_iter().peekable();
            let mut rows = query_as::<_, (Time, Json<Profile>)>(
                "SELECT ordered_at, body FROM profiles WHERE node = $1 ORDER BY ordered_at, id",
            )
            .bind(node.as_str())
            .fetch(pool);
            while let Some((time, profile)) = rows.try_next().await? {
                std::iter::from_fn(|| accepted.next_if(|at| *at < time))
                    .for_each(|at| history.accept(at));
                history.push(&profile, time, settings);
            }
            accepted.for_each(|at| history.accept(at));
        });
        Ok(history)
    }
}
