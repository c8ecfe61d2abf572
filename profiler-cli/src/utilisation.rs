//! `profiler utilisation`: which period, and in which form.

use std::process::ExitCode;

use anyhow::Result;
use profiler_core::period::{Moment, Month};
use profiler_core::text::printable;
use profiler_core::usage::{Scope, Utilisation};
use profiler_remote::Remote;

use crate::output::Output;
use crate::show;

const TABLES: [Scope; 6] =
    [Scope::Partition, Scope::Group, Scope::Owner, Scope::Account, Scope::User, Scope::Node];

#[derive(clap::Args)]
pub(crate) struct Period {
    /// From this long ago, such as 7d, or from a date or time in UTC, such as 2026-11-03 [default: only now]
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// Up to this time; a date means 00:00 UTC, so that day is left out [default: now]
    #[arg(long, value_name = "TIME", requires = "since")]
    until: Option<Moment>,
    /// A calendar month in UTC, such as 2026-11
    #[arg(long, conflicts_with_all = ["since", "until"])]
    month: Option<Month>,
}

impl Period {
    pub(crate) fn report(&self, server: &Remote, with_nodes: bool) -> Result<Utilisation> {
        let of_month =
            self.month.map(|month| (Moment::At(month.start), Some(Moment::At(month.end))));
        Ok(match of_month.or(self.since.map(|since| (since, self.until))) {
            Some((since, until)) => server.utilisation_between(since, until, with_nodes),
            None => server.present_utilisation(with_nodes),
        }?)
    }
}

#[derive(clap::Args)]
pub(crate) struct Request {
    #[command(flatten)]
    period: Period,
    /// Show only this table, in full
    #[arg(long, value_parser = crate::choice::one_of(&TABLES, Scope::as_str))]
    by: Option<Scope>,
    /// Print a table for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Request {
    pub(crate) fn run(self, server: &Remote, out: Output) -> Result<ExitCode> {
        let report = self.period.report(server, self.by == Some(Scope::Node))?;
        if self.csv {
            report.notes.iter().for_each(|note| eprintln!("notice: {}", printable(note)));
            let table = profiler_analysis::usage::to_csv(&report, self.by)?;
            return out.show(&report, |_| table);
        }
        out.show(&report, |report| show::utilisation::report(report, self.by))
    }
}
