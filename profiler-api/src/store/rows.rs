//! A page of rows that each have a key and a JSON body.

use futures::{Stream, TryStreamExt};
use serde::de::DeserializeOwned;

use super::from_json;

/// A page ends early at this size, so that large rows cannot make a read exhaust the memory.
const PAGE_BYTES: usize = 8 << 20;

pub(crate) struct Rows<T> {
    /// A body that cannot be read is `None`.
    pub(crate) rows: Vec<(i64, Option<T>)>,
    pub(crate) is_cut_short: bool,
}

impl<T: DeserializeOwned> Rows<T> {
    pub(super) async fn read(
        stream: impl Stream<Item = sqlx::Result<(i64, String)>> + Unpin,
    ) -> sqlx::Result<Self> {
        Self::read_with(stream, |(key, body)| (key, body.len(), from_json(&body))).await
    }

    /// `parse` gives a row's key, size and value.
    pub(super) async fn read_with<R>(
        mut stream: impl Stream<Item = sqlx::Result<R>> + Unpin,
        parse: impl Fn(R) -> (i64, usize, Option<T>),
    ) -> sqlx::Result<Self> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while let Some(row) = stream.try_next().await? {
            if bytes > PAGE_BYTES {
                return Ok(Self { rows, is_cut_short: true });
            }
            let (key, size, value) = parse(row);
            bytes += size;
            rows.push((key, value));
        }
        Ok(Self { rows, is_cut_short: false })
    }
}
