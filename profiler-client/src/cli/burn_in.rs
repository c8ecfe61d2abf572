//! `profiler-client burn-in`: run it, print the result, and report that.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use humantime_serde::re::humantime;
use indicatif::{ProgressBar, ProgressStyle};
use profiler_core::burn_in::{BurnIn, check_period};
use profiler_core::name::NodeName;
use profiler_core::table::Table;
use profiler_core::text::{bytes, count, duration, join, number};
use profiler_remote::Connection;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::benchmark::burn_in::{self, Observer};
use crate::benchmark::{self, GpuSettings, Options};
use crate::config::Config;

#[derive(clap::Args)]
pub(super) struct BurnInArgs {
    /// How long the full load lasts, such as 2h
    #[arg(long = "for", value_name = "PERIOD", value_parser = period)]
    period: Duration,
    /// The node's name [default: its host name]
    #[arg(long, env = "PROFILER_NODE", value_name = "NAME")]
    node: Option<NodeName>,
    /// A folder on the disk to test [default: /var/tmp]
    #[arg(long, env = "PROFILER_SCRATCH", value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Only print, even if a server is configured
    #[arg(long)]
    no_report: bool,
    /// The `[gpu]` table of the process that has started this one, as JSON
    #[arg(long, hide = true, value_parser = |json: &str| serde_json::from_str::<GpuSettings>(json))]
    gpu_settings: Option<GpuSettings>,
    /// Be the child process that loads the GPUs
    #[arg(long, hide = true)]
    gpu_worker: bool,
}

fn period(text: &str) -> Result<Duration> {
    Ok(check_period(humantime::parse_duration(text)?)?)
}

struct Terminal {
    bar: ProgressBar,
    is_signalled: Arc<AtomicBool>,
}

impl Observer for Terminal {
    fn wants_to_stop(&self) -> bool {
        self.is_signalled.load(Ordering::Relaxed)
    }

    fn progress(&self, loaded: Duration, doing: &str) {
        self.bar.set_position(loaded.as_secs());
        self.bar.set_message(doing.to_owned());
    }
}

impl BurnInArgs {
    pub(super) fn run(
        self,
        config: &Config,
        connection: &Connection,
        json: bool,
    ) -> Result<ExitCode> {
        let gpu = self.gpu_settings.unwrap_or(config.gpu);
        if self.gpu_worker {
            return benchmark::load_gpus(gpu).map(|()| ExitCode::SUCCESS);
        }
        if self.gpu_settings.is_some() {
            // This process is the agent's child, and must not outlast the agent.
            nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?;
        }
        let reports = connection.server.is_some() && !self.no_report;
        let remote = reports.then(|| connection.open()).transpose()?;
        let style = ProgressStyle::with_template("{bar:27} {pos}/{len} s {msg}")?;
        let bar = ProgressBar::new(self.period.as_secs()).with_style(style);
        let terminal = Terminal { bar, is_signalled: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            // A second signal ends the process at once.
            signal_hook::flag::register_conditional_default(signal, terminal.is_signalled.clone())?;
            signal_hook::flag::register(signal, terminal.is_signalled.clone())?;
        }
        let scratch = self.scratch.or(config.scratch.clone());
        let options = Options::plain(config.node(self.node)?, scratch, gpu);
        let report = burn_in::run(&options, self.period, &terminal);
        terminal.bar.finish_and_clear();
        let report = report?;
        super::print(json, &report, describe)?;
        if let Some(reason) = &report.stopped {
            bail!("there is no verdict: {reason}");
        }
        if let Some(remote) = remote {
            let sent = remote.send_burn_in(&report).context("the server does not have this result");
            match sent {
                Ok(_) => eprintln!("Reported {} to {}.", report.node, remote.server()),
                Err(error) if report.has_failed() => eprintln!("warning: {error:#}"),
                Err(error) => return Err(error),
            }
        }
        Ok(super::bad_news_if(report.has_failed()))
    }
}

fn describe(report: &BurnIn) -> String {
    let range = |values: Vec<f64>, noun, unit| {
        let least = values.iter().copied().reduce(f64::min)?;
        let most = values.iter().copied().reduce(f64::max)?;
        Some(format!(
            "{} at {} to {} {unit}",
            count(values.len(), noun),
            number(least),
            number(most)
        ))
    };
    let speed = |point: Option<&profiler_core::burn_in::BurnInPoint>| Some(number(point?.speed));
    let ends = speed(report.over_time.first()).zip(speed(report.over_time.last()));
    let hottest = report.over_time.iter().filter_map(|point| point.celsius).reduce(f64::max);
    let size = |size: u64| (size > 0).then(|| format!("{} written and checked", bytes(size)));
    let facts = [
        ("Load", (report.seconds > 0.0).then(|| duration(report.seconds))),
        ("CPUs", range(report.cpus.iter().map(|cpu| cpu.value).collect(), "CPU", "operations/s")),
        (
            "Speed",
            ends.map(|(first, last)| {
                format!("{first} operations/s at first, and {last} at the end")
            }),
        ),
        ("GPUs", range(report.gpus.iter().map(|gpu| gpu.value).collect(), "GPU", "GFLOP/s")),
        ("Hottest", hottest.map(|celsius| format!("{} °C", number(celsius)))),
        ("Memory", size(report.memory_tested_bytes)),
        ("Disk", size(report.disk_tested_bytes)),
    ];
    let table = Table::default()
        .rows(facts.into_iter().filter_map(|(name, text)| Some([name.into(), text?])));
    let notes = join(report.notes.iter().map(|note| format!("Note: {note}.")), "\n");
    let parts = [table, notes, format!("{} {}.", report.node, report.in_words())];
    join(parts.iter().filter(|part| !part.is_empty()), "\n\n")
}
