//! Flags whose value is one of a few names.

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Parses one of `all` by its name, and lists the names in the help.
pub(crate) fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find =
        move |given: String| all.iter().copied().find(|&one| name(one) == given).ok_or("unknown");
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(find)
}
