//! `limit` and `cursor` for lists that can grow without bound, and `page` for a table that a person leafs through.

use std::num::NonZeroUsize;
use std::str::FromStr;

use axum::http::{HeaderName, HeaderValue, StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;

use super::problem::Failure;
use crate::store::{Rows, Slice};

const DEFAULT_LIMIT: u32 = 500;
const LARGEST_LIMIT: u32 = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// How many to return: 500 by default, and never more than 1000.
    #[param(minimum = 1)]
    limit: Option<u32>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl Paging {
    pub(super) fn limit(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_LIMIT).min(LARGEST_LIMIT) as usize
    }

    /// The rows to read: one more than the page holds, to learn whether another page follows.
    pub(super) fn slice<K: FromStr>(&self) -> Result<Slice<K>, Failure> {
        if self.limit() == 0 {
            return Err(Failure::new(StatusCode::BAD_REQUEST, "limit must be at least 1"));
        }
        let after =
            self.cursor.as_deref().filter(|cursor| !cursor.is_empty()).map(str::parse).transpose();
        let after = after.map_err(|_| {
            Failure::new(StatusCode::BAD_REQUEST, "the cursor is not one that this route gave")
        })?;
        Ok(Slice { after, limit: self.limit() as i64 + 1 })
    }

    /// Cuts what [`Paging::slice`] read to the page, and gives the next cursor.
    pub(super) fn cut<T>(
        &self,
        mut items: Vec<T>,
        key: impl Fn(&T) -> String,
    ) -> (Vec<T>, Option<String>) {
        let more = items.len() > self.limit();
        items.truncate(self.limit());
        let cursor = items.last().filter(|_| more).map(key);
        (items, cursor)
    }

    pub(super) fn cut_rows<T>(
        &self,
        Rows { rows, is_cut_short }: Rows<T>,
    ) -> (Vec<T>, Option<String>) {
        let key = |(key, _): &(i64, _)| key.to_string();
        let (rows, cursor) = self.cut(rows, key);
        let cursor = cursor.or_else(|| rows.last().filter(|_| is_cut_short).map(key));
        (rows.into_iter().filter_map(|(_, body)| body).collect(), cursor)
    }
}

const ROWS_A_PAGE: usize = 50;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct PageNumber {
    /// Only this page of 50 rows, counted from 1, or else the last one. The header `X-Total-Count` gives the
    /// number of rows on all the pages.
    #[param(value_type = Option<usize>, minimum = 1)]
    pub(super) page: Option<NonZeroUsize>,
}

/// The header that goes with a page.
pub(super) type RowCount = [(HeaderName, HeaderValue); 1];

impl PageNumber {
    /// Leaves only the rows of the page, if one was asked for.
    pub(super) fn cut<T>(&self, rows: &mut Vec<T>) -> RowCount {
        let count = [(HeaderName::from_static("x-total-count"), rows.len().into())];
        if let Some(page) = self.page {
            let pages_before = page.get().min(rows.len().div_ceil(ROWS_A_PAGE)).saturating_sub(1);
            rows.drain(..pages_before * ROWS_A_PAGE);
            rows.truncate(ROWS_A_PAGE);
        }
        count
    }
}
