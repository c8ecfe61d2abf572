//! Reads a page of nodes as one text, with a line for each.
//!
//! The database joins the lines, because handing a value over from SQLite's thread costs more than reading it.

use profiler_analysis::live::{AssessmentSummary, Latest, Record};
use profiler_core::Time;
use profiler_core::name::NodeName;
use serde::Deserialize;
use sqlx::query_as;

use super::Figures;
use crate::store::nodes::{key_after, parse_name};
use crate::store::presence::OVERLAPS_OF_A_SHARED_NAME;
use crate::store::{Pool, ROWS_AT_ONCE, Slice, Store, from_json, to_json};

/// Neither a node's name nor JSON can hold these.
const LINE_END: char = '\x1e';
const PART_END: char = '\x1f';

/// What the lines hold, apart from the nodes' names.
#[derive(Clone, Copy)]
pub(crate) enum Detail {
    /// The record, with its summary.
    Record,
    /// The record with its summary, and the latest report.
    Whole,
    /// The record without its summary, and at least the [`Figures`] of the latest report. A node that has
    /// never reported has only its name.
    Figures,
}

impl Detail {
    fn lines_a_page(self) -> usize {
        match self {
            Self::Record | Self::Whole => ROWS_AT_ONCE,
            // These lines are short, and each statement costs as much as dozens of them.
            Self::Figures => 4 * ROWS_AT_ONCE,
        }
    }
}

/// SQLite has no booleans, so both databases give them as numbers.
#[derive(Default, Deserialize)]
struct Columns {
    retired: u8,
    retired_by_admin: u8,
    profile_asked: u8,
    gated: u8,
    profiled_at: Option<Rfc3339>,
    profile_basis: Option<String>,
    machine_id: Option<String>,
    has_newer_profile: Option<u8>,
    overlap_count: Option<i64>,
}

/// A time as both databases write it. `Time` itself accepts other forms too, and takes much longer to parse.
#[derive(Deserialize)]
#[serde(try_from = "&str")]
struct Rfc3339(Time);

impl TryFrom<&str> for Rfc3339 {
    type Error = chrono::ParseError;

    fn try_from(text: &str) -> Result<Self, Self::Error> {
        Ok(Self(chrono::DateTime::parse_from_rfc3339(text)?.into()))
    }
}

/// The first of the [`Columns`], in their order.
const NODE_COLUMNS: &str = "
    CAST(retired AS INTEGER), CAST(retired_by_admin AS INTEGER), CAST(profile_asked AS INTEGER),
    CAST(gated AS INTEGER), profiled_at, profile_basis, machine_id";
const HAS_NEWER_PROFILE: &str = "CAST(a.revision <> n.revision AS INTEGER)";
/// The same test without a join. It stays true a moment too long, until the leader has updated `assessed_revision`.
const SEEMS_TO_HAVE_NEWER_PROFILE: &str = "CAST(assessed_revision <> revision AS INTEGER)";
const FIGURES: &str = "CASE WHEN figures_at = seen_at THEN figures ELSE l.body END";
const JOIN_ASSESSMENTS: &str = "LEFT JOIN assessments a ON a.node = name";
const JOIN_LATEST: &str = "LEFT JOIN latest l ON l.node = name";

/// The lines of some nodes. The database gives null for no lines.
pub(crate) struct Page(Option<String>);

impl Page {
    pub(crate) fn lines(&self) -> sqlx::Result<Vec<Line<'_>>> {
        self.0.iter().flat_map(|text| text.split(LINE_END)).map(Line::parse).collect()
    }
}

pub(crate) struct Line<'a> {
    pub(crate) name: NodeName,
    columns: Columns,
    /// The JSON of its assessment's summary.
    pub(super) summary: Option<&'a str>,
    /// The JSON of its latest report, or of that report's [`Figures`].
    latest: Option<&'a str>,
}

impl<'a> Line<'a> {
    fn parse(text: &'a str) -> sqlx::Result<Self> {
        let mut parts = text.splitn(4, PART_END);
        let mut next = || parts.next().filter(|part| !part.is_empty());
        let name = parse_name(next().unwrap_or_default())?;
        let columns = next().map(serde_json::from_str).transpose().map_err(sqlx::Error::decode)?;
        Ok(Self { name, columns: columns.unwrap_or_default(), summary: next(), latest: next() })
    }

    pub(crate) fn latest(&self) -> Option<Latest> {
        let json = self.latest?;
        if json.starts_with('[') {
            from_json::<Figures>(json)?.into_latest()
        } else {
            from_json(json)
        }
    }

    /// Whether it is retired for any reason. Its record says whether an admin did that.
    pub(super) fn is_retired(&self) -> bool {
        self.columns.retired == 1
    }

    pub(crate) fn into_record(self, mut brief: AssessmentSummary) -> Record {
        let columns = self.columns;
        if columns.has_newer_profile == Some(1) {
            // That profile may be the repeat that its busy runs call for.
            brief.busy_runs = 0;
        }
        Record {
            name: self.name,
            brief,
            machine_id: columns.machine_id,
            gated: columns.gated == 1,
            name_shared: columns.overlap_count >= Some(OVERLAPS_OF_A_SHARED_NAME),
            profiled: columns.profiled_at.map(|time| time.0).zip(columns.profile_basis),
            asked: columns.profile_asked == 1,
            retired: columns.retired_by_admin == 1,
        }
    }
}

impl Store {
    /// The first page of a slice of the nodes that are not retired, in natural order, and the rest of the slice.
    pub(crate) async fn page_in_service(
        &self,
        slice: &Slice<NodeName>,
        detail: Detail,
    ) -> sqlx::Result<(Page, Option<Slice<NodeName>>)> {
        let sql = self.select(detail, "sort_key > $1 AND NOT retired ORDER BY sort_key LIMIT $2");
        let limit = slice.limit.min(detail.lines_a_page() as i64);
        let (text, count): (Option<String>, i64) = with_pool!(self, |pool| {
            query_as(sql).bind(key_after(slice)).bind(limit).fetch_one(pool).await?
        });
        let may_have_more = count == limit && limit < slice.limit;
        let last = text.as_ref().and_then(|text| text.rsplit(LINE_END).next());
        let last = last.filter(|_| may_have_more).map(Line::parse).transpose()?;
        let rest = last.map(|last| Slice { after: Some(last.name), limit: slice.limit - limit });
        Ok((Page(text), rest))
    }

    /// Those of these nodes that are known, in no order.
    pub(super) async fn page_of(&self, names: &[&NodeName], detail: Detail) -> sqlx::Result<Page> {
        let (sql, names) = (self.select(detail, "name NAMES"), to_json(&names)?);
        let (text, _count): (_, i64) =
            with_pool!(self, |pool| query_as(sql).bind(names).fetch_one(pool).await?);
        Ok(Page(text))
    }

    /// A statement that gives the joined lines, and their number.
    fn select(&self, detail: Detail, condition: &str) -> sqlx::AssertSqlSafe<String> {
        let json_array = match self.pool {
            Pool::Postgres(_) => "json_build_array",
            Pool::Sqlite(_) => "json_array",
        };
        let line = |has_newer_profile, summary, [overlap_count, latest]: [&str; 2]| {
            let columns =
                format!("{json_array}({NODE_COLUMNS}, {has_newer_profile}, {overlap_count})");
            format!("concat_ws('{PART_END}', name, {columns}, COALESCE({summary}, ''), {latest})")
        };
        let (line, joins) = match detail {
            Detail::Record => {
                (line(HAS_NEWER_PROFILE, "brief", ["NULL"; 2]), [JOIN_ASSESSMENTS, ""])
            }
            Detail::Whole => (
                line(HAS_NEWER_PROFILE, "brief", ["overlap_count", "l.body"]),
                [JOIN_ASSESSMENTS, JOIN_LATEST],
            ),
            Detail::Figures => {
                let line = line(SEEMS_TO_HAVE_NEWER_PROFILE, "''", ["overlap_count", FIGURES]);
                (format!("CASE WHEN l.node IS NULL THEN name ELSE {line} END"), ["", JOIN_LATEST])
            }
        };
        // Both databases join the lines in the order of the subquery. An ORDER BY in `string_agg`
        // would guarantee that, but would make SQLite sort them again.
        self.with_names(&format!(
            "SELECT string_agg(line, '{LINE_END}'), count(*)
             FROM (SELECT {line} AS line FROM nodes n {} WHERE {condition}) AS lines",
            joins.join(" ")
        ))
    }
}
