//! Finds a table's header below any title, and with it the delimiter and what each column holds.

use anyhow::{Result, bail, ensure};
use profiler_core::metric::{Catalogue, Metric};
use profiler_core::text::join;

use crate::spreadsheet::{HeaderLine, header_lines, plain_heading, without_unit};

/// Marks the column of a metric that need not be declared, as in `score:hpl`.
const SCORE_PREFIX: &str = "score:";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Column {
    Node,
    Time,
    Hardware,
    Suite,
    Thorough,
    Warnings,
    Versions,
    Cpus,
    Cores,
    Gpus,
    Score(Metric),
}

impl Column {
    /// Letter case and a unit in brackets make no difference. Nor do spaces and punctuation in a known heading.
    pub(super) fn named(heading: &str, catalogue: &Catalogue) -> Option<Self> {
        if let Some(name) = without_unit(heading).to_lowercase().strip_prefix(SCORE_PREFIX) {
            return Metric::named(name.trim()).ok().map(Self::Score);
        }
        Some(match plain_heading(heading).as_str() {
            "node" => Self::Node,
            "time" => Self::Time,
            "hardware" => Self::Hardware,
            "suite" => Self::Suite,
            "cores" => Self::Cores,
            "gpus" => Self::Gpus,
            "thorough" => Self::Thorough,
            "scorewarnings" => Self::Warnings,
            "benchmarkversions" => Self::Versions,
            name => match catalogue.metrics().find(|metric| plain_heading(metric.as_str()) == name)
            {
                Some(metric) => Self::Score(metric),
                None => (name == "cpus").then_some(Self::Cpus)?,
            },
        })
    }
}

/// The heading under which a metric's scores are read back.
pub(super) fn heading(metric: Metric, catalogue: &Catalogue) -> String {
    let prefix = if catalogue.has(metric) { "" } else { SCORE_PREFIX };
    format!("{prefix}{metric}")
}

pub(super) struct Header<'a> {
    pub(super) catalogue: &'a Catalogue,
    pub(super) line: HeaderLine<'a>,
    pub(super) columns: Vec<Option<Column>>,
    pub(super) notices: Vec<String>,
}

fn notices(
    headings: &csv::StringRecord,
    columns: &[Option<Column>],
    catalogue: &Catalogue,
) -> Vec<String> {
    let all = || headings.iter().zip(columns);
    let ignored = join(
        all()
            .filter(|(_, column)| column.is_none())
            .map(|(heading, _)| heading)
            .filter(|heading| !heading.is_empty()),
        ", ",
    );
    let other_units = all().filter_map(|(heading, column)| {
        let Some(Column::Score(metric)) = column else { return None };
        let unit = catalogue.spec(*metric).unit;
        let differs =
            heading.contains(['(', '[']) && !heading.to_lowercase().contains(&unit.to_lowercase());
        differs.then(|| {
            format!(
                "{heading:?} is not converted: groups are unaffected, but it is shown as {unit}"
            )
        })
    });
    other_units
        .chain((!ignored.is_empty()).then(|| format!("these columns are ignored: {ignored}")))
        .collect()
}

pub(super) fn find<'a>(
    text: &'a str,
    with_sizes: bool,
    catalogue: &'a Catalogue,
) -> Result<Header<'a>> {
    let mut bare = None;
    for line in header_lines(text) {
        let named = |heading| {
            Column::named(heading, catalogue)
                .filter(|column| with_sizes || !matches!(column, Column::Cores | Column::Gpus))
        };
        let mut columns: Vec<Option<Column>> = line.headings.iter().map(named).collect();
        let is_date = |heading: &str| {
            ["date", "timestamp", "taken_at"].iter().any(|name| heading.eq_ignore_ascii_case(name))
        };
        if let Some(index) = line
            .headings
            .iter()
            .position(is_date)
            .filter(|_| !columns.contains(&Some(Column::Time)))
        {
            columns[index] = Some(Column::Time);
        }
        if !columns.contains(&Some(Column::Node)) {
            continue;
        }
        if !columns.iter().any(|column| matches!(column, Some(Column::Score(_)))) {
            bare = bare.or(Some(line.line));
            continue;
        }
        for (index, column) in columns.iter().enumerate().filter(|(_, column)| column.is_some()) {
            ensure!(
                !columns[..index].contains(column),
                "line {}: there are two columns for {:?}",
                line.line,
                &line.headings[index]
            );
        }
        return Ok(Header {
            catalogue,
            notices: notices(&line.headings, &columns, catalogue),
            line,
            columns,
        });
    }
    let metrics = join(catalogue.metrics(), ", ");
    match bare {
        Some(line) => {
            bail!("line {line}: no column is named after a metric; the metrics are {metrics}")
        }
        None => bail!(
            "no header was found: a table needs a column named node, and one or more of {metrics}"
        ),
    }
}
