//! Profiles as rows of a table, read and written.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use chrono::SecondsFormat;
use csv::StringRecord;
use profiler_core::metric::{Catalogue, Metric};
use profiler_core::profile::{Profile, WarningKind};
use profiler_core::text::{FORMULA_STARTS, join, spreadsheet_text};

use super::TableOptions;
use super::dates::{self, Order};
use super::header::{self, Column, Header};
use crate::spreadsheet::{self, numbers};

struct Row<'a> {
    line: usize,
    cells: StringRecord,
    header: &'a Header<'a>,
}

impl Row<'_> {
    fn get(&self, column: Column) -> Option<&str> {
        self.at(self.header.columns.iter().position(|c| *c == Some(column))?)
    }

    /// The cell with this index, if it has a value.
    fn at(&self, index: usize) -> Option<&str> {
        let cell = spreadsheet::unquoted(self.cells.get(index)?);
        let is_text = matches!(self.header.columns[index], Some(Column::Node | Column::Suite));
        Some(cell).filter(|cell| !cell.is_empty() && (is_text || !spreadsheet::is_no_value(cell)))
    }

    fn text(&self, column: Column) -> Option<String> {
        let cell = self.get(column)?;
        Some(
            cell.strip_prefix('\'')
                .filter(|rest| rest.starts_with(FORMULA_STARTS))
                .unwrap_or(cell)
                .into(),
        )
    }

    fn scores(&self) -> impl Iterator<Item = (Metric, &str)> {
        self.header.columns.iter().enumerate().filter_map(|(index, column)| match column {
            Some(Column::Score(metric)) => Some((*metric, self.at(index)?)),
            _ => None,
        })
    }

    /// Why this row is no profile, if it is not.
    fn aside(&self) -> Option<&'static str> {
        let node = self.get(Column::Node).unwrap_or_default();
        // Looking a heading up is slow, and nearly every cell is a number.
        let is_heading = |(metric, cell): (Metric, &str)| {
            !cell.starts_with(|c: char| c.is_ascii_digit())
                && Column::named(cell, self.header.catalogue) == Some(Column::Score(metric))
        };
        match () {
            () if self.cells[0].starts_with('#') && self.header.columns[0].is_some() => {
                Some("is a comment")
            }
            () if self.scores().next().is_none() => Some("has no scores"),
            () if self.scores().all(is_heading) => Some("repeats the header"),
            () if spreadsheet::is_summary(node) => Some("sums up other rows"),
            () => None,
        }
    }

    fn profile(&self, hints: TableOptions) -> Result<Profile> {
        self.header.line.check_width(&self.cells)?;
        let node = self.get(Column::Node).context("it has scores but no node")?.parse()?;
        let scores = self.scores().map(|(metric, cell)| {
            Ok((metric, numbers::parse(cell, hints.decimal).context(metric)?))
        });
        let mut profile = Profile::imported(node, scores.collect::<Result<Vec<_>>>()?);
        profile.taken_at =
            self.get(Column::Time).map(|cell| dates::parse(cell, hints.date_order)).transpose()?;
        profile.hardware = self.text(Column::Hardware);
        let cpus = self.get(Column::Cpus).map(|cell| numbers::parse(cell, hints.decimal));
        profile.cpus = cpus.transpose().context("cpus")?;
        profile.suite = self
            .text(Column::Suite)
            .filter(|suite| !suite.eq_ignore_ascii_case(&profile.suite))
            .unwrap_or(profile.suite);
        profile.thorough = match self.get(Column::Thorough).map(str::to_lowercase).as_deref() {
            Some("true" | "yes" | "1") => true,
            Some("false" | "no" | "0") | None => false,
            Some(other) => bail!("thorough is {other:?}, but must be true or false"),
        };
        for pair in self.get(Column::Warnings).unwrap_or_default().split_whitespace() {
            let (metric, kind) =
                pair.split_once(':').with_context(|| format!("{pair:?} is not METRIC:WARNING"))?;
            let warning =
                serde_json::from_value::<WarningKind>(kind.into())?.because(kind.replace('_', " "));
            profile
                .scores
                .entry(Metric::named(metric)?)
                .and_modify(|score| score.warnings.push(warning));
        }
        for pair in self.get(Column::Versions).unwrap_or_default().split_whitespace() {
            let parsed = pair
                .split_once(':')
                .and_then(|(metric, version)| Some((metric, version.parse().ok()?)));
            let (metric, version) =
                parsed.with_context(|| format!("{pair:?} is not METRIC:VERSION"))?;
            profile.versions.insert(Metric::named(metric)?, version);
        }
        let count = |column| {
            self.get(column)
                .map(|cell| cell.parse::<u16>().with_context(|| format!("{cell:?} is not a count")))
                .transpose()
        };
        if let sizes @ ([Some(_), _] | [_, Some(_)]) = [count(Column::Cores)?, count(Column::Gpus)?]
        {
            let inventory = profile.inventory.insert(Default::default());
            inventory.cpu.logical = sizes[0].unwrap_or(0).into();
            inventory.gpus = sizes[1].map(|gpus| vec![Default::default(); gpus.into()]);
        }
        profile.validate()?;
        Ok(profile)
    }
}

pub(super) fn read(
    text: &str,
    hints: TableOptions,
    catalogue: &Catalogue,
    mut notice: impl FnMut(String),
) -> Result<Vec<Profile>> {
    let text = spreadsheet::with_plain_line_ends(text);
    let header = header::find(&text, hints.sizes, catalogue)?;
    header.notices.iter().cloned().for_each(&mut notice);
    let mut rows = Vec::new();
    for (line, cells) in header.line.rows()? {
        let row = Row { line, cells, header: &header };
        match row.aside() {
            Some(reason) => notice(format!("line {line} {reason}, and is ignored")),
            None => rows.push(row),
        }
    }
    let hints = complete(hints, &rows, &header);
    let profile = |row: &Row| row.profile(hints).with_context(|| format!("line {}", row.line));
    rows.iter().map(profile).collect()
}

/// Fills in what the user left open from what the whole table shows.
fn complete(hints: TableOptions, rows: &[Row], header: &Header) -> TableOptions {
    let numbers: Vec<&str> = rows.iter().flat_map(Row::scores).map(|(_, cell)| cell).collect();
    TableOptions {
        decimal: hints.decimal.or_else(|| header.line.decimal_mark(numbers.iter().copied())),
        sizes: hints.sizes,
        date_order: hints
            .date_order
            .or_else(|| Order::shown_by(rows.iter().filter_map(|row| row.get(Column::Time)))),
    }
}

/// Writes what [`read`] reads, with every digit, so that importing it again adds nothing.
pub(crate) fn write(profiles: &[Profile], catalogue: &Catalogue) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let scored = profiles.iter().flat_map(|profile| profile.scores.keys().copied());
    let basic = Metric::ALL.into_iter().filter(|metric| metric.is_basic());
    let metrics = BTreeSet::from_iter(basic.chain(scored));
    // A site may have given one of its metrics that name.
    let with_cpus = Column::named("cpus", catalogue) == Some(Column::Cpus);
    let headings = (["node", "time", "suite", "hardware"].map(String::from).into_iter())
        .chain(metrics.iter().map(|&metric| header::heading(metric, catalogue)))
        .chain(["thorough", "score_warnings", "benchmark_versions"].map(String::from))
        .chain(with_cpus.then(|| "cpus".into()));
    writer.write_record(headings)?;
    for profile in profiles {
        let time = profile.taken_at.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true));
        let hardware = profiler_analysis::twin_text(profile).unwrap_or_default();
        let score = |metric| {
            profile.scores.get(metric).map(|score| score.value.to_string()).unwrap_or_default()
        };
        let versions =
            profile.versions.iter().map(|(metric, version)| format!("{metric}:{version}"));
        let warnings = profile.scores.iter().flat_map(|(metric, score)| {
            score.warnings.iter().map(move |warning| {
                format!("{metric}:{}", serde_json::json!(warning.kind).as_str().unwrap_or_default())
            })
        });
        let leading = [
            profile.node.to_string(),
            time.unwrap_or_default(),
            spreadsheet_text(&profile.suite),
            spreadsheet_text(&hardware),
        ];
        let cells = (leading.into_iter()).chain(metrics.iter().map(score)).chain([
            profile.thorough.to_string(),
            join(warnings, " "),
            join(versions, " "),
        ]);
        let cpus = profile.usable_cpus().map(|cpus| cpus.to_string()).unwrap_or_default();
        writer.write_record(cells.chain(with_cpus.then_some(cpus)))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
