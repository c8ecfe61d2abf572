//! Tokens, of which only hashes are kept.

use std::collections::HashMap;

use clap::ValueEnum;
use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use sqlx::{query_as, query_scalar};

use super::Store;
use crate::identity::{Hash, Identity, Role, TokenRequest};

#[derive(sqlx::FromRow, serde::Serialize)]
pub(crate) struct TokenRecord {
    pub(crate) id: i64,
    pub(crate) role: String,
    pub(crate) name: String,
    pub(crate) issued_at: Time,
    pub(crate) revoked_at: Option<Time>,
}

fn revocation((id, name): &(i64, String), actor: &str) -> NewEvent {
    NewEvent::new(EventKind::TokenRevoked, format!("Revoked token {id} of {name}.")).by(actor)
}

impl Store {
    pub(crate) async fn add_token(
        &self,
        hash: &Hash,
        TokenRequest { role, name, replace }: &TokenRequest,
        actor: &str,
        now: Time,
    ) -> sqlx::Result<i64> {
        let sql = "INSERT INTO tokens (sha256, role, name, issued_at) VALUES ($1, $2, $3, $4) RETURNING id";
        let revoke = "UPDATE tokens SET revoked_at = $1
                      WHERE revoked_at IS NULL AND role = $2 AND name = $3 RETURNING id, name";
        Ok(in_transaction!(self, |tx| {
            let mut events = Vec::new();
            if *replace {
                let revoke = query_as(revoke).bind(now).bind(role.name()).bind(name.as_str());
                let revoked = revoke.fetch_all(&mut *tx).await?;
                events.extend(revoked.iter().map(|token| revocation(token, actor)));
            }
            let insert =
                query_scalar(sql).bind(&hash[..]).bind(role.name()).bind(name.as_str()).bind(now);
            let id: i64 = insert.fetch_one(&mut *tx).await?;
            let text =
                format!("Issued token {id} to {}, with the role {}.", name.as_str(), role.name());
            events.push(NewEvent::new(EventKind::TokenIssued, text).by(actor));
            record_events!(tx, &events);
            id
        }))
    }

    pub(crate) async fn tokens(&self) -> sqlx::Result<Vec<TokenRecord>> {
        let sql = "SELECT id, role, name, issued_at, revoked_at FROM tokens ORDER BY id";
        with_pool!(self, |pool| query_as(sql).fetch_all(pool).await)
    }

    pub(crate) async fn revoke_tokens(
        &self,
        id_or_name: &str,
        actor: &str,
        now: Time,
    ) -> sqlx::Result<usize> {
        let sql = "UPDATE tokens SET revoked_at = $1
                   WHERE revoked_at IS NULL AND (id = $2 OR ($2 IS NULL AND name = $3)) RETURNING id, name";
        let id = id_or_name.parse::<i64>().ok();
        Ok(in_transaction!(self, |tx| {
            let revoked =
                query_as(sql).bind(now).bind(id).bind(id_or_name).fetch_all(&mut *tx).await?;
            record_events!(
                tx,
                &Vec::from_iter(revoked.iter().map(|token| revocation(token, actor)))
            );
            revoked.len()
        }))
    }

    /// How many tokens have ever been issued, and how many revoked.
    pub(crate) async fn token_counts(&self) -> sqlx::Result<(i64, i64)> {
        with_pool!(self, |pool| query_as("SELECT COUNT(*), COUNT(revoked_at) FROM tokens")
            .fetch_one(pool)
            .await)
    }

    /// Whom each valid token stands for.
    pub(crate) async fn identities(&self) -> sqlx::Result<HashMap<Hash, Identity>> {
        let sql = "SELECT sha256, role, name FROM tokens WHERE revoked_at IS NULL";
        let rows: Vec<(Vec<u8>, String, String)> =
            with_pool!(self, |pool| query_as(sql).fetch_all(pool).await?);
        let entry = |(hash, role, name): (Vec<u8>, String, _)| {
            Some((hash.try_into().ok()?, identity(&role, name)?))
        };
        Ok(rows.into_iter().filter_map(entry).collect())
    }
}

fn identity(role: &str, name: String) -> Option<Identity> {
    Some(Identity::new(Role::from_str(role, false).ok()?, name))
}
