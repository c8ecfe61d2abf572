//! Numbers, sizes, durations and other people's text, written for a reader.

/// `value` rounded to this many significant figures.
pub fn significant(value: f64, figures: usize) -> f64 {
    format!("{value:.*e}", figures.saturating_sub(1)).parse().unwrap_or(value)
}

/// A measurement: whole from 100 up, otherwise to three significant figures.
pub fn number(value: f64) -> String {
    if value.abs() >= 100.0 { format!("{value:.0}") } else { significant(value, 3).to_string() }
}

pub fn percent(fraction: f64) -> String {
    format!("{:.0}%", fraction * 100.0)
}

pub fn bytes(count: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = count.max(1).ilog(1024);
    format!("{} {}", number(count as f64 / 1024f64.powi(power as i32)), UNITS[power as usize])
}

/// A length of time in its largest unit that is reached twice.
pub fn duration(seconds: f64) -> String {
    let (size, unit) = [(86_400.0, "d"), (3_600.0, "h"), (60.0, "min")]
        .into_iter()
        .find(|(size, _)| seconds >= 2.0 * size)
        .unwrap_or((1.0, "s"));
    format!("{:.0} {unit}", seconds / size)
}

/// `1 node`, `2 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Text from a node or a user, with nothing left in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// A spreadsheet would run text that begins with one of these, unless an apostrophe comes first.
pub const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

/// Text that a spreadsheet shows and does not run.
pub fn spreadsheet_text(text: &str) -> String {
    let text = printable(text);
    if text.starts_with(FORMULA_STARTS) { format!("'{text}") } else { text }
}

/// At most the first `most` characters, with an ellipsis where some are left out.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// The items, separated by `separator`.
pub fn join<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A cell for something that may be unknown.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

pub fn minute(time: crate::Time) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_rounded_for_reading() {
        assert_eq!(significant(12_345.0, 2), 12_000.0);
        assert_eq!(number(12_345.6), "12346");
        assert_eq!(number(1.2345), "1.23");
        assert_eq!(bytes(3 << 29), "1.5 GiB");
        assert_eq!(bytes(0), "0 B");
        assert_eq!(duration(90.0), "90 s");
        assert_eq!(duration(7_200.0), "2 h");
    }

    #[test]
    fn escape_sequences_are_disarmed() {
        assert_eq!(printable("a\x1b[2Jb\n"), "a [2Jb ");
    }
}
