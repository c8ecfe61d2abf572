//! A site's own benchmarks: commands whose last line of output is the score.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use humantime_serde::re::humantime::format_duration;
use profiler_core::metric::{MAX_SITE_METRICS, Metric};
use profiler_core::profile::{FIRST_VERSION, SCORE_RANGE, Score};
use profiler_core::text::shortened;
use serde::{Deserialize, Serialize};

use super::{Benchmark, Machine};
use crate::child::{Captured, KEPT_BYTES, Output, QUOTED_CHARACTERS, last_lines, site_command};
use crate::process::termination::Termination;
use crate::process::tree;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const LONGEST_TOTAL_TIMEOUT: Duration = Duration::from_hours(24);

/// The `[benchmarks]` table.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<Metric, Settings>", into = "BTreeMap<Metric, Settings>")]
pub(crate) struct SiteBenchmarks(Vec<SiteBenchmark>);

#[derive(Clone)]
pub(super) struct SiteBenchmark {
    metric: Metric,
    settings: Settings,
}

/// One `[benchmarks.NAME]` table.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
struct Settings {
    command: Vec<String>,
    #[serde(with = "humantime_serde")]
    timeout: Duration,
    version: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { command: Vec::new(), timeout: Duration::from_mins(10), version: FIRST_VERSION }
    }
}

impl SiteBenchmarks {
    pub(super) fn iter(&self) -> impl Iterator<Item = &SiteBenchmark> {
        self.0.iter()
    }

    /// The longest that the site's benchmarks can take together.
    pub(crate) fn total_timeout(&self) -> Duration {
        self.iter()
            .map(|benchmark| benchmark.settings.timeout)
            .fold(Duration::ZERO, Duration::saturating_add)
    }
}

impl TryFrom<BTreeMap<Metric, Settings>> for SiteBenchmarks {
    type Error = anyhow::Error;

    fn try_from(table: BTreeMap<Metric, Settings>) -> Result<Self> {
        ensure!(
            table.len() <= MAX_SITE_METRICS,
            "there may be at most {MAX_SITE_METRICS} benchmarks"
        );
        for (metric, settings) in &table {
            ensure!(!metric.is_built_in(), "benchmarks.{metric} is built in: choose another name");
            ensure!(
                !settings.command.is_empty(),
                r#"benchmarks.{metric} needs a command, such as ["/opt/site/run.sh", "--quick"]"#
            );
            ensure!(!settings.timeout.is_zero(), "benchmarks.{metric}.timeout must be above 0");
        }
        let all = Self(
            table
                .into_iter()
                .map(|(metric, settings)| SiteBenchmark { metric, settings })
                .collect(),
        );
        ensure!(
            all.total_timeout() <= LONGEST_TOTAL_TIMEOUT,
            "the benchmarks' timeouts must add up to at most 24h"
        );
        Ok(all)
    }
}

impl From<SiteBenchmarks> for BTreeMap<Metric, Settings> {
    fn from(all: SiteBenchmarks) -> Self {
        all.0.into_iter().map(|benchmark| (benchmark.metric, benchmark.settings)).collect()
    }
}

impl Benchmark for SiteBenchmark {
    fn metric(&self) -> Metric {
        self.metric
    }

    fn version(&self) -> u32 {
        self.settings.version
    }

    fn measure(&self, _: &Machine, _: usize) -> Result<Score> {
        let Settings { command, timeout, .. } = &self.settings;
        let program = &command[0];
        let (output, timed_out) =
            run(command, *timeout).with_context(|| format!("cannot run {program}"))?;
        let said = output.last_words();
        ensure!(!timed_out, "{program} timed out after {}{said}", format_duration(*timeout));
        ensure!(output.status.success(), "{program} failed with {}{said}", output.status);
        let Some(line) = last_lines(&output.stdout).next() else {
            bail!("{program} printed no score{said}")
        };
        let value = line.parse().ok().filter(|value| SCORE_RANGE.contains(value));
        let value = value.with_context(|| {
            let line = shortened(line, QUOTED_CHARACTERS);
            format!("the last line that {program} printed is not a positive number: {line:?}")
        })?;
        Ok(Score::new(self.metric, value))
    }
}

/// Runs the command, ends all that it started, and says whether it ran out of time.
fn run(words: &[String], timeout: Duration) -> Result<(Output, bool)> {
    tree::adopt_orphans()?;
    let termination = Termination::postpone()?;
    let mut child = Captured::start_keeping(&mut site_command(words), KEPT_BYTES)?;
    let (started, leftovers) = (Instant::now(), tree::NewDescendants::of_child(child.pid()));
    while child.is_running() && started.elapsed() < timeout && !termination.is_requested() {
        std::thread::sleep(POLL_INTERVAL);
    }
    let timed_out = child.is_running();
    child.kill();
    leftovers.kill();
    drop(termination);
    Ok((child.output()?, timed_out))
}
