//! Tokens, of which only hashes are kept.

use clap::ValueEnum;
use profiler_core::Time;
use profiler_core::name::NodeName;
use sqlx::{query, query_as, query_scalar};

use super::Store;
use crate::access::{Hash, Identity, Role};

#[derive(sqlx::FromRow, serde::Serialize)]
pub(crate) struct TokenRecord {
    pub(crate) id: i64,
    pub(crate) role: String,
    pub(crate) name: String,
    pub(crate) issued_at: Time,
    pub(crate) revoked_at: Option<Time>,
}

impl Store {
    pub(crate) async fn add_token(
        &self,
        hash: &Hash,
        role: Role,
        name: &NodeName,
        now: Time,
    ) -> sqlx::Result<i64> {
        let sql = "INSERT INTO tokens (sha256, role, name, issued_at) VALUES ($1, $2, $3, $4) RETURNING id";
        Ok(in_transaction!(self, |tx| query_scalar(sql)
            .bind(&hash[..])
            .bind(role.name())
            .bind(name.as_str())
            .bind(now)
            .fetch_one(tx)
            .await?))
    }

    pub(crate) async fn tokens(&self) -> sqlx::Result<Vec<TokenRecord>> {
        let sql = "SELECT id, role, name, issued_at, revoked_at FROM tokens ORDER BY id";
        with_pool!(self, |pool| query_as(sql).fetch_all(pool).await)
    }

    pub(crate) async fn revoke_tokens(&self, id_or_name: &str, now: Time) -> sqlx::Result<u64> {
        let sql = "UPDATE tokens SET revoked_at = $1 WHERE revoked_at IS NULL AND (id = $2 OR ($2 IS NULL AND name = $3))";
        let id = id_or_name.parse::<i64>().ok();
        Ok(with_pool!(self, |pool| query(sql)
            .bind(now)
            .bind(id)
            .bind(id_or_name)
            .execute(pool)
            .await?
            .rows_affected()))
    }

    pub(crate) async fn revocations(&self) -> sqlx::Result<i64> {
        with_pool!(self, |pool| query_scalar("SELECT COUNT(revoked_at) FROM tokens")
            .fetch_one(pool)
            .await)
    }

    pub(crate) async fn identity(&self, hash: &Hash) -> sqlx::Result<Option<Identity>> {
        let sql = "SELECT role, name FROM tokens WHERE sha256 = $1 AND revoked_at IS NULL";
        let row: Option<(String, String)> =
            with_pool!(self, |pool| query_as(sql).bind(&hash[..]).fetch_optional(pool).await?);
        Ok(row.and_then(|(role, name)| {
            Some(Identity { role: Role::from_str(&role, false).ok()?, name })
        }))
    }
}
