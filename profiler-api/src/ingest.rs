//! Commits agents' reports in batches: thousands of them share a few transactions a second.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use profiler_analysis::live::Record;
use profiler_core::Time;
use profiler_core::load::{LoadReply, LoadReport};
use profiler_core::name::NodeName;
use tokio::sync::{mpsc, oneshot};

use crate::app::{App, Shared, causes};

/// Reports that may wait. Beyond that agents are told to come back, and spool meanwhile.
const QUEUE: usize = 4096;
const BATCH: usize = 256;

/// The pause after a batch, in which the next one gathers.
const LINGER: Duration = Duration::from_millis(8);

pub(crate) struct Waiting {
    report: LoadReport,
    arrived: Time,
    reply: oneshot::Sender<Result<LoadReply, String>>,
}

pub(crate) struct Intake(mpsc::Sender<Waiting>);

pub(crate) fn channel() -> (Intake, mpsc::Receiver<Waiting>) {
    let (sender, receiver) = mpsc::channel(QUEUE);
    (Intake(sender), receiver)
}

impl Intake {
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

pub(crate) async fn run(app: App, mut queue: mpsc::Receiver<Waiting>) {
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, BATCH).await > 0 {
        let (mut reports, senders): (Vec<_>, Vec<_>) = batch
            .drain(..)
            .map(|waiting| ((waiting.report, waiting.arrived), waiting.reply))
            .unzip();
        let outcome = commit(&app, &mut reports)
            .await
            .map_err(|error| format!("the server cannot use its database: {}", causes(&error)));
        for (index, sender) in senders.into_iter().enumerate() {
            // An agent that has hung up sends its report again.
            sender
                .send(outcome.as_ref().map(|replies| replies[index].clone()).map_err(String::clone))
                .ok();
        }
        if queue.len() < BATCH {
            tokio::time::sleep(LINGER).await;
        }
    }
}

async fn commit(app: &Shared, reports: &mut [(LoadReport, Time)]) -> sqlx::Result<Vec<LoadReply>> {
    let (schedule, now) = (&app.config.profiles, chrono::Utc::now());
    let records: HashMap<NodeName, Record> =
        app.store.enrol(reports.iter().map(|(report, _)| &report.node).collect()).await?;
    let stored = app.store.add_reports(reports, &records, now).await?;

    let due = |report: &LoadReport| records[&report.node].due(&report.agent, schedule, now);
    let is_ready = |report: &&LoadReport| {
        due(report).is_some()
            && report.agent.profile_basis.is_some()
            && (report.agent.obstacle.is_none() || report.agent.profiling)
    };
    let waiting: Vec<&NodeName> = reports
        .iter()
        .map(|(report, _)| report)
        .filter(is_ready)
        .map(|report| &report.node)
        .collect();
    let chosen = if waiting.is_empty() {
        Vec::new()
    } else {
        app.store.take_turns(&waiting, schedule.at_once, now).await?
    };
    let replies = reports.iter().zip(stored).map(|((report, _), stored)| LoadReply {
        stored,
        duplicates: report.samples.len() - stored,
        profile_due: due(report),
        profile_now: chosen.contains(&&report.node),
    });
    Ok(replies.collect())
}
