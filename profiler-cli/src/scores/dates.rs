//! A table's column of times: whether its dates begin with the day or the month, and what a bare number means.

use anyhow::{Result, bail};
use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::timestamp::{self, DateOrder};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Order {
    /// Day, then month
    Dmy,
    /// Month, then day
    Mdy,
}

impl Order {
    const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];

    fn read(self, text: &str) -> Option<Time> {
        let order = match self {
            Self::Dmy => DateOrder::DayFirst,
            Self::Mdy => DateOrder::MonthFirst,
        };
        let written = || Some(timestamp::parse(text, Some(order))?.time);
        from_number(text).or_else(written).filter(|time| *time >= Time::UNIX_EPOCH)
    }

    /// The order that the cells show, if those that show one agree.
    pub(super) fn shown_by<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut shown = cells.filter_map(|cell| match Self::BOTH.map(|order| order.read(cell)) {
            [Some(_), None] => Some(Self::Dmy),
            [None, Some(_)] => Some(Self::Mdy),
            _ => None,
        });
        shown.next().filter(|first| shown.all(|order| order == *first))
    }
}

/// Reads a count of days, seconds or milliseconds. For the years 1982 to 2079 these cannot be confused with each
/// other, or with a date such as 20260131.
fn from_number(text: &str) -> Option<Time> {
    // Spreadsheets count days from 1899, so 1970 begins on their day 25,569.
    let from_days = |days: f64| {
        Time::UNIX_EPOCH + TimeDelta::seconds(((days - 25_569.0) * 86_400.0).round() as i64)
    };
    match text.replace(',', ".").parse::<f64>().ok()? {
        days @ 30_000.0..=65_535.0 => Some(from_days(days)),
        seconds @ 3e8..4e9 => Time::from_timestamp_millis((seconds * 1e3).round() as i64),
        milliseconds @ 3e11..4e12 => Time::from_timestamp_millis(milliseconds as i64),
        _ => None,
    }
}

/// Parses a time. `order` decides only what the text leaves open.
pub(super) fn parse(text: &str, order: Option<Order>) -> Result<Time> {
    match (Order::BOTH.map(|order| order.read(text)), order) {
        ([None, None], _) => {
            bail!("{text:?} is not a date: write it as 2026-01-31 or 2026-01-31 14:30")
        }
        ([Some(time), None] | [None, Some(time)], _) => Ok(time),
        ([Some(time), _], Some(Order::Dmy)) | ([_, Some(time)], Some(Order::Mdy)) => Ok(time),
        ([Some(dmy), Some(mdy)], None) if dmy == mdy => Ok(dmy),
        ([Some(dmy), Some(mdy)], None) => {
            bail!(
                "{text:?} could be {} or {}: say --date-order dmy or --date-order mdy",
                dmy.format("%-d %B"),
                mdy.format("%-d %B")
            )
        }
    }
}
