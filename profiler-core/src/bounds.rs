//! Checks on what clients send. Each bound is well above what a real machine reports, and a refusal names it.

use std::ops::RangeInclusive;

use chrono::Datelike;

use crate::Time;

/// The most bytes in a name, a unit, a model or a version.
pub(crate) const MAX_NAME_BYTES: usize = 256;

/// The most bytes in a path, a reason or a message.
pub(crate) const MAX_MESSAGE_BYTES: usize = 4096;

/// The largest amount of memory, or rate in bytes a second: 1 PiB.
const MAX_BYTES: u64 = 1 << 50;

/// The largest number of CPUs or cores.
pub(crate) const MAX_CORES: f64 = 1e6;

/// A value that is beyond its bound. The message names the field and the bound.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub(crate) String);

pub(crate) type Checked = Result<(), Invalid>;

pub(crate) fn check(holds: bool, rule: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(Invalid(rule())) }
}

pub(crate) fn times(times: impl IntoIterator<Item = Time>) -> Checked {
    times.into_iter().try_for_each(|time| {
        check((1970..=9999).contains(&time.year()), || {
            format!("the time {time} is not between 1970 and 9999")
        })
    })
}

pub(crate) fn names<'a>(field: &str, names: impl IntoIterator<Item = &'a String>) -> Checked {
    texts(field, names, MAX_NAME_BYTES)
}

pub(crate) fn messages<'a>(field: &str, all: impl IntoIterator<Item = &'a String>) -> Checked {
    texts(field, all, MAX_MESSAGE_BYTES)
}

fn texts<'a>(field: &str, texts: impl IntoIterator<Item = &'a String>, most: usize) -> Checked {
    texts.into_iter().try_for_each(|text| {
        check(text.len() <= most, || {
            format!(
                "{field} has a text of {} bytes, but it must be at most {most} bytes",
                text.len()
            )
        })
    })
}

pub(crate) fn length(field: &str, length: usize, most: usize) -> Checked {
    check(length <= most, || format!("{field} has {length} items, but may have at most {most}"))
}

/// A list of at most `most` names.
pub(crate) fn name_list(field: &str, list: &[String], most: usize) -> Checked {
    length(field, list.len(), most)?;
    names(field, list)
}

pub(crate) fn numbers(
    field: &str,
    values: impl IntoIterator<Item = impl Into<f64>>,
    range: RangeInclusive<f64>,
) -> Checked {
    values.into_iter().map(Into::into).try_for_each(|value| {
        check(range.contains(&value), || {
            let [value, least, most] = [value, *range.start(), *range.end()].map(short);
            format!("{field} is {value}, but must be from {least} to {most}")
        })
    })
}

pub(crate) fn sizes(field: &str, sizes: impl IntoIterator<Item = u64>) -> Checked {
    numbers(field, sizes.into_iter().map(|size| size as f64), 0.0..=MAX_BYTES as f64)
}

/// A number without hundreds of digits.
pub(crate) fn short(value: f64) -> String {
    let is_long = value != 0.0 && !(1e-6..1e16).contains(&value.abs());
    if is_long { format!("{value:e}") } else { value.to_string() }
}
