//! Commits agents' reports in batches: thousands of them share a few transactions a second.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use profiler_analysis::hardware::PriceList;
use profiler_analysis::live::{Record, Schedule};
use profiler_core::Time;
use profiler_core::load::{LoadReply, LoadReport};
use profiler_core::name::NodeName;
use tokio::sync::{mpsc, oneshot};

use crate::errors::causes;
use crate::store::{Store, is_about_the_data};

/// Reports that may wait, which is ten seconds' worth from the largest fleet. Beyond that agents are told to retry, and
/// spool meanwhile.
const QUEUE: usize = 16_384;
const BATCH: usize = 256;

/// The pause after a batch, in which the next one gathers.
const BATCH_PAUSE: Duration = Duration::from_millis(8);
/// A batch is committed with no pause if this many reports have gathered already, as they do during a slow commit.
const ENOUGH_GATHERED: usize = 32;

pub(crate) struct Waiting {
    report: LoadReport,
    arrived: Time,
    reply: oneshot::Sender<Result<LoadReply, String>>,
}

pub(crate) struct IngestQueue(mpsc::Sender<Waiting>);

pub(crate) fn channel() -> (IngestQueue, mpsc::Receiver<Waiting>) {
    let (sender, receiver) = mpsc::channel(QUEUE);
    (IngestQueue(sender), receiver)
}

impl IngestQueue {
    pub(crate) fn waiting(&self) -> usize {
        QUEUE - self.0.capacity()
    }

    /// Returns once the report is committed. `arrived` is when its request began.
    pub(crate) async fn submit(&self, report: LoadReport, arrived: Time) -> Result<LoadReply> {
        let (reply, answer) = oneshot::channel();
        self.0
            .try_send(Waiting { report, arrived, reply })
            .ok()
            .context("the server has more reports than it can store at present")?;
        answer.await?.map_err(anyhow::Error::msg)
    }
}

/// What the settings say about reports.
pub(crate) struct Terms {
    pub(crate) schedule: Schedule,
    pub(crate) prices: PriceList,
}

pub(crate) async fn run(store: Store, terms: Terms, mut queue: mpsc::Receiver<Waiting>) {
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, BATCH).await > 0 {
        let (reports, senders): (Vec<_>, Vec<_>) = batch
            .drain(..)
            .map(|waiting| ((waiting.report, waiting.arrived), waiting.reply))
            .unzip();
        let outcomes = commit_or_isolate(&store, &terms, &reports).await;
        for (sender, outcome) in senders.into_iter().zip(outcomes) {
            // An agent that has hung up sends its report again.
            sender.send(outcome).ok();
        }
        if queue.len() < ENOUGH_GATHERED {
            tokio::time::sleep(BATCH_PAUSE).await;
        }
    }
}

/// If the database refuses something in a batch, each report is tried alone, so that only one fails.
async fn commit_or_isolate(
    store: &Store,
    terms: &Terms,
    reports: &[(LoadReport, Time)],
) -> Vec<Result<LoadReply, String>> {
    let explain =
        |error: &sqlx::Error| format!("the server cannot use its database: {}", causes(error));
    let outcome = commit(store, terms, reports).await;
    store.note_write(&outcome).await;
    match outcome {
        Ok(replies) => replies.into_iter().map(Ok).collect(),
        Err(error) if reports.len() > 1 && is_about_the_data(&error) => {
            let mut outcomes = Vec::new();
            for alone in reports.chunks(1) {
                let outcome = commit(store, terms, alone).await;
                outcomes.push(
                    outcome.map(|mut replies| replies.remove(0)).map_err(|error| explain(&error)),
                );
            }
            outcomes
        }
        Err(error) => vec![Err(explain(&error)); reports.len()],
    }
}

async fn commit(
    store: &Store,
    Terms { schedule, prices }: &Terms,
    reports: &[(LoadReport, Time)],
) -> sqlx::Result<Vec<LoadReply>> {
    let now = chrono::Utc::now();
    let mut records: HashMap<NodeName, Record> = store
        .enrol(reports.iter().map(|(report, _)| (&report.node, &report.agent)).collect(), now)
        .await?;
    records.values_mut().for_each(|record| record.look_up_price(prices));
    let stored = store.add_reports(reports, &records, now).await?;

    let makes_room = note_closures(store, reports, &mut records, schedule, now).await?;
    let due = |report: &LoadReport| records[&report.node].due(&report.agent, schedule, now);
    let is_ready = |report: &&LoadReport| {
        // The next job may start at any moment, so such a node waits until the collector has set it aside.
        let awaits_room =
            makes_room && report.agent.is_between_jobs && !records[&report.node].is_closed();
        due(report).is_some()
            && (!awaits_room || report.agent.profiling)
            && report.agent.profile_basis.is_some()
            && (report.agent.obstacle.is_none() || report.agent.profiling)
    };
    // A Node at the start-up gate is empty, and Pods wait for it, so it needs no turn.
    let (gated, waiting): (Vec<_>, Vec<_>) = reports
        .iter()
        .map(|(report, _)| report)
        .filter(is_ready)
        .partition(|report| records[&report.node].gated);
    let mut chosen = if waiting.is_empty() {
        Vec::new()
    } else {
        store.take_turns(&waiting, schedule, now).await?
    };
    chosen.extend(gated.iter().map(|report| &report.node));
    let any_may_test = reports.iter().any(|(report, _)| report.agent.network.is_some());
    let seats = if any_may_test { store.seats().await? } else { HashMap::new() };
    let replies = reports.iter().zip(stored).map(|((report, _), stored)| LoadReply {
        stored,
        duplicates: report.samples.len() - stored,
        profile_due: due(report),
        network_test: seats.contains_key(report.node.as_str()),
        wants_checks: report.agent.checks_digest.is_some()
            && report.agent.checks_digest != records[&report.node].checks_digest,
        is_set_aside: records[&report.node].is_closed(),
        burn_in: records[&report.node].lifecycle.due_burn_in(now),
        profile_now: chosen.contains(&&report.node),
    });
    Ok(replies.collect())
}

/// Marks the records of the nodes that Slurm gives no jobs, and says whether its collector makes room for tests.
/// Slurm's state is read only if it could matter, which it does not for most batches.
async fn note_closures(
    store: &Store,
    reports: &[(LoadReport, Time)],
    records: &mut HashMap<NodeName, Record>,
    schedule: &Schedule,
    now: Time,
) -> sqlx::Result<bool> {
    if !reports
        .iter()
        .any(|(report, _)| records[&report.node].may_be_due(&report.agent, schedule, now))
    {
        return Ok(false);
    }
    let in_slurm = store.slurm_states().await?;
    let closures = in_slurm.closures();
    for record in records.values_mut().filter(|_| in_slurm.is_fresh(now)) {
        closures.find(record.name.as_str()).into_iter().for_each(|closure| closure.mark(record));
    }
    Ok(in_slurm.makes_room(now))
}
