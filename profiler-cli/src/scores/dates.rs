//! Times as people and spreadsheets write them. One with no zone is in UTC.

use anyhow::{Result, bail};
use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, TimeDelta};
use profiler_core::Time;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Order {
    /// Day, then month
    Dmy,
    /// Month, then day
    Mdy,
}

/// Once punctuation has become spaces.
const PLAIN_DATES: [&str; 6] =
    ["%Y %m %d", "%d %B %Y", "%B %d %Y", "%d %B %y", "%A %d %B %Y", "%A %B %d %Y"];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
const WITH_ZONE: [&str; 4] =
    ["%Y-%m-%d %H:%M %#z", "%+", "%Y-%m-%d %H:%M:%S%.f %#z", "%Y-%m-%dT%H:%M%#z"];

impl Order {
    const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];

    fn read(self, text: &str) -> Option<Time> {
        let zoned = WITH_ZONE.iter().find_map(|format| DateTime::parse_from_str(text, format).ok());
        if let Some(time) = zoned
            .or_else(|| DateTime::parse_from_rfc2822(text).ok())
            .filter(|time| time.year() >= 1970)
        {
            return Some(time.to_utc());
        }
        let text = text.trim_end_matches("UTC").trim_end_matches('Z').trim_end();
        let Some(colon) = text.find(':') else {
            return from_number(text)
                .or_else(|| Some(self.date(text)?.and_time(NaiveTime::MIN).and_utc()));
        };
        let (date, clock) =
            text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let clock =
            CLOCKS.iter().find_map(|format| NaiveTime::parse_from_str(clock, format).ok())?;
        Some(self.date(date.trim_end_matches('T'))?.and_time(clock).and_utc())
    }

    fn date(self, text: &str) -> Option<NaiveDate> {
        let words: Vec<&str> =
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        // Only those who put the day first write dates with full stops.
        let numeric = if self == Self::Dmy || text.contains('.') {
            ["%d %m %Y", "%d %m %y"]
        } else {
            ["%m %d %Y", "%m %d %y"]
        };
        let dates = PLAIN_DATES
            .iter()
            .chain(&numeric)
            .filter_map(|format| NaiveDate::parse_from_str(&words.join(" "), format).ok());
        dates.into_iter().find(|date| date.year() >= 1970)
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

/// Reads a time written as one number. Its four forms cannot be confused for the years 1982 to 2079.
fn from_number(text: &str) -> Option<Time> {
    // Spreadsheets count days, and 25,569 of theirs had passed by 1970.
    let from_days = |days: f64| {
        Time::UNIX_EPOCH + TimeDelta::seconds(((days - 25_569.0) * 86_400.0).round() as i64)
    };
    match text.replace(',', ".").parse::<f64>().ok()? {
        days @ 30_000.0..=65_535.0 => Some(from_days(days)),
        1.9e7..2.1e7 => {
            Some(NaiveDate::parse_from_str(text, "%Y%m%d").ok()?.and_time(NaiveTime::MIN).and_utc())
        }
        seconds @ 3e8..4e9 => Time::from_timestamp_millis((seconds * 1e3).round() as i64),
        milliseconds @ 3e11..4e12 => Time::from_timestamp_millis(milliseconds as i64),
        _ => None,
    }
}

/// `order` decides only what the text leaves open.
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
