//! Reads a table as people save it: with any delimiter, a title above it, and totals below.

pub(crate) mod numbers;

use anyhow::{Result, ensure};
use csv::StringRecord;

const DELIMITERS: [u8; 4] = *b",;\t|";
const MOST_TITLE_LINES: usize = 100;
const NO_VALUE: [&str; 9] = ["", "-", "–", "—", "na", "n/a", "#n/a", "null", "none"];
const SUMMARY_ROWS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

pub(crate) fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes())
}

/// A heading without letter case, spaces, punctuation, or a unit in brackets.
pub(crate) fn plain_heading(heading: &str) -> String {
    without_unit(heading).chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

pub(crate) fn without_unit(heading: &str) -> &str {
    heading.split(['(', '[']).next().unwrap_or_default()
}

/// Where a comma and a space come before a quoted cell, the quotes are still on it.
pub(crate) fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'))
        .filter(|inner| !inner.contains('"'))
        .unwrap_or(cell)
}

pub(crate) fn is_no_value(cell: &str) -> bool {
    NO_VALUE.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub(crate) fn is_summary(name: &str) -> bool {
    SUMMARY_ROWS.iter().any(|word| name.eq_ignore_ascii_case(word))
}

/// A line that may be the header, as one delimiter splits it.
pub(crate) struct HeaderLine<'a> {
    pub(crate) headings: StringRecord,
    pub(crate) delimiter: u8,
    /// The line's number, counted from 1.
    pub(crate) line: usize,
    /// The text from this line on.
    table: &'a str,
}

/// Each of the first lines with each delimiter. The caller takes the first that has its columns.
pub(crate) fn header_lines(text: &str) -> impl Iterator<Item = HeaderLine<'_>> {
    let starts = text
        .split_inclusive('\n')
        .scan(0, |offset, line| Some((std::mem::replace(offset, *offset + line.len()), line)));
    let lines = starts.zip(1..=MOST_TITLE_LINES).filter(|((_, line), _)| !line.trim().is_empty());
    lines.flat_map(move |((offset, _), line)| {
        DELIMITERS.into_iter().filter_map(move |delimiter| {
            let headings = reader(&text[offset..], delimiter).records().next()?.ok()?;
            Some(HeaderLine { headings, delimiter, line, table: &text[offset..] })
        })
    })
}

impl HeaderLine<'_> {
    /// The rows below the header that are not empty, each with its line number.
    pub(crate) fn rows(&self) -> Result<Vec<(usize, StringRecord)>> {
        let mut rows = Vec::new();
        for record in reader(self.table, self.delimiter).into_records().skip(1) {
            let cells = record?;
            // The reader puts a record's start before the empty lines that it skipped.
            let (line, byte) = cells
                .position()
                .map_or((1, 0), |position| (position.line() as usize, position.byte() as usize));
            let line = self.line - 1
                + line
                + self.table[byte..].bytes().take_while(|&byte| byte == b'\n').count();
            let holds_rows = |cell: &str| {
                cell.lines()
                    .skip(1)
                    .any(|rest| rest.split(self.delimiter as char).count() >= self.headings.len())
            };
            ensure!(
                !cells.iter().any(holds_rows),
                "line {line}: a quotation mark is opened and not closed"
            );
            if !cells.iter().all(str::is_empty) {
                rows.push((line, cells));
            }
        }
        Ok(rows)
    }

    /// Fails if a row has cells beyond the header's, as when a delimiter is inside a value.
    pub(crate) fn check_width(&self, cells: &StringRecord) -> Result<()> {
        ensure!(
            cells.iter().skip(self.headings.len()).all(str::is_empty),
            "it has {} cells but the header has {}: quote a cell that holds {:?}",
            cells.len(),
            self.headings.len(),
            self.delimiter as char
        );
        Ok(())
    }

    /// The decimal mark that the table's `numbers` show, if they show one.
    pub(crate) fn decimal_mark<'a>(
        &self,
        numbers: impl Iterator<Item = &'a str> + Clone,
    ) -> Option<numbers::DecimalMark> {
        let is_plain_csv =
            self.delimiter == b',' && !numbers.clone().any(|cell| cell.contains(','));
        is_plain_csv
            .then_some(numbers::DecimalMark::Point)
            .or_else(|| numbers::DecimalMark::shown_by(numbers))
    }
}
