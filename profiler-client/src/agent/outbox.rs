//! Delivers the agent's samples, actions, checks, profiles and burn-ins, and keeps them while the server is away.
//! It runs on a thread of its own, so that the agent never waits for the server.

mod burn_in;
mod check_reports;
mod spool;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::thread::Scope;
use std::time::{Duration, Instant};

use log::{info, warn};
use profiler_core::burn_in::BurnIn;
use profiler_core::load::{Action, AgentState, LoadReply, LoadReport, MAX_BATCH, Sample};
use profiler_core::name::NodeName;
use profiler_core::profile::Profile;

use super::Options;
use super::machine::Input;
use crate::checks::Checked;
use crate::config::Config;
use crate::nice::Journal;
use crate::privacy::Privacy;
use crate::slurm::SiteConfig;
use crate::unsent::{Delivery, Unsent};
use crate::uplink::Uplink;
use burn_in::BurnInResult;
use check_reports::CheckReports;
use spool::Spool;

/// Requests time out, so only a hung state folder lets this many messages pile up in memory.
const MOST_WAITING: usize = 2000;

/// The most samples that go from memory into one report, which keeps it about the size of a spool file.
const SAMPLES_PER_REPORT: usize = MAX_BATCH / 10;

pub(super) enum Message {
    Load { sample: Box<Sample>, state: Box<AgentState>, uses_slurm: bool },
    Checks(Box<Checked>),
    Profile(Box<Profile>),
    BurnIn { report: Box<BurnIn>, has_ended: bool },
}

/// The agent's end of the outbox.
pub(super) struct Outbox {
    messages: SyncSender<Message>,
    /// The server's replies, and what became of each profile.
    pub(super) answers: Receiver<Input>,
    is_full: bool,
}

impl Outbox {
    /// Starts the thread that delivers, which ends when the outbox is dropped.
    pub(super) fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        mut courier: Courier<'scope>,
    ) -> Self {
        let (messages, waiting) = mpsc::sync_channel(MOST_WAITING);
        let (answer, answers) = mpsc::channel();
        scope.spawn(move || {
            while let Ok(first) = waiting.recv() {
                let all = [first].into_iter().chain(waiting.try_iter()).collect();
                courier.deliver(all, &mut |input| drop(answer.send(input)));
            }
        });
        Self { messages, answers, is_full: false }
    }

    /// Queues a message without waiting, and returns whether there was room for it.
    pub(super) fn post(&mut self, message: Message) -> bool {
        let is_full = matches!(self.messages.try_send(message), Err(TrySendError::Full(_)));
        if is_full && !self.is_full {
            warn!("reports are dropped, since they can be neither sent nor spooled in time");
        }
        self.is_full = is_full;
        !is_full
    }
}

/// The outbox's own end, which may wait for the server and for the disk.
pub(super) struct Courier<'a> {
    uplink: &'a dyn Uplink,
    node: NodeName,
    interval: Duration,
    privacy: Privacy,
    spool: Spool,
    unsent: Unsent,
    journal: Journal,
    checks: CheckReports,
    burn_in: BurnInResult,
    /// Why the last report failed, so that the log says it once.
    trouble: Option<String>,
    last_delivered: Vec<Delivery>,
}

impl<'a> Courier<'a> {
    /// Samples and profiles wait in `folder`, which the caller has locked.
    pub(super) fn new(
        uplink: &'a dyn Uplink,
        folder: PathBuf,
        options: &Options,
        config: &Config,
    ) -> Self {
        Self {
            uplink,
            node: options.node.clone(),
            interval: options.interval,
            privacy: Privacy::new(config.agent.share_names, SiteConfig::new(&config.slurm)),
            spool: Spool::open(folder.clone(), config.agent.spool_mib << 20),
            burn_in: BurnInResult::open(folder.join("burn-in.kept")),
            unsent: Unsent(folder),
            journal: Journal::new(&config.nice_dir(&options.state_dir)),
            checks: CheckReports::default(),
            trouble: None,
            last_delivered: Vec::new(),
        }
    }

    /// Delivers the messages that have gathered. All their samples go in one report, so that a slow
    /// server gets fewer requests. Whatever waits from earlier follows a report that gets through.
    fn deliver(&mut self, messages: Vec<Message>, answer: &mut dyn FnMut(Input)) {
        let deadline = Instant::now() + self.interval / 2;
        let (mut samples, mut latest) = (Vec::new(), None);
        for message in messages {
            match message {
                Message::Load { sample, state, uses_slurm } => {
                    samples.push(*sample);
                    let used_slurm = latest.is_some_and(|(_, used_slurm)| used_slurm);
                    latest = Some((*state, uses_slurm || used_slurm));
                }
                Message::BurnIn { report, has_ended } => self.burn_in.keep(*report, has_ended),
                Message::Checks(checked) => self.checks.add(*checked),
                Message::Profile(profile) => answer(self.send_profile(&profile)),
            }
        }
        let Some((state, uses_slurm)) = latest else { return };
        self.privacy.review(uses_slurm);
        let Some(mut reply) = self.send_load(samples, &state) else { return };
        // The server cannot know of a profile that was still kept here, and may be asking for that very profile.
        reply.profile_now &= !self.send_kept_profiles();
        reply.burn_in.take_if(|order| Some(order.ordered_at) == self.burn_in.answered);
        answer(Input::Replied(reply));
        self.burn_in.deliver(self.uplink);
        self.checks.deliver(self.uplink, &self.node);
        self.send_spool(&state, deadline);
    }

    fn report(&self, samples: Vec<Sample>, actions: Vec<Action>, agent: AgentState) -> LoadReport {
        let (node, sent_at) = (self.node.clone(), Some(chrono::Utc::now()));
        let agent = AgentState { checks_digest: self.checks.sent_digest(), ..agent };
        self.privacy.apply(LoadReport { node, sent_at, agent, samples, actions })
    }

    /// Sends the samples, or else spools them.
    fn send_load(&mut self, samples: Vec<Sample>, state: &AgentState) -> Option<LoadReply> {
        let actions = self.journal.unreported(&self.node);
        let mut report = self.report(samples, actions, state.clone());
        // A server that has failed may be overloaded, so it is tried with the newest sample alone.
        let most = if self.trouble.is_some() { 1 } else { SAMPLES_PER_REPORT };
        let surplus = report.samples.len().saturating_sub(most);
        report.samples.drain(..surplus).for_each(|sample| self.spool.push(sample));
        // The server takes this for the node's clock, so it must not include the wait for the disk.
        report.sent_at = Some(chrono::Utc::now());
        match self.uplink.send_load(&report) {
            Ok(reply) => {
                self.journal.mark_reported();
                if self.trouble.take().is_some() {
                    info!("the server answers again");
                }
                if reply.wants_checks {
                    self.checks.repeat_next();
                }
                Some(reply)
            }
            Err(error) => {
                let trouble = Some(error.to_string());
                if trouble != self.trouble {
                    warn!("spooling: {error}");
                }
                self.trouble = trouble;
                report.samples.into_iter().for_each(|sample| self.spool.push(sample));
                None
            }
        }
    }

    /// Sends at least one report's worth, and stops at the `deadline` to leave room for the next sample.
    fn send_spool(&mut self, state: &AgentState, deadline: Instant) {
        while let Some(samples) = self.spool.oldest() {
            let obstacle = Some("it is delivering a backlog".into());
            let report = self.report(samples, Vec::new(), AgentState { obstacle, ..state.clone() });
            match self.uplink.send_load(&report) {
                Ok(_) => self.spool.remove_oldest(),
                Err(error) if error.is_final => self.spool.set_oldest_aside(&error),
                Err(_) => return,
            }
            if Instant::now() > deadline {
                return;
            }
        }
    }

    /// Sends a new profile, or else keeps it.
    fn send_profile(&self, profile: &Profile) -> Input {
        let Err(error) = self.uplink.send_profile(profile) else {
            info!("reported a profile");
            return Input::ProfileDelivered;
        };
        match self.unsent.keep(profile) {
            Ok(path) => warn!("a profile is unsent: {error}; kept in {}", path.display()),
            Err(cause) => warn!("a profile is unsent: {error}; {cause:#}"),
        }
        Input::ProfileFailed(format!("its last profile was not accepted: {error}"))
    }

    /// Sends the profiles that were kept, and returns whether there were any that could be read.
    fn send_kept_profiles(&mut self) -> bool {
        let delivered = self.unsent.deliver(self.uplink);
        if delivered != self.last_delivered {
            delivered.iter().for_each(|news| info!("{news}"));
        }
        self.last_delivered = delivered;
        self.last_delivered.iter().any(|news| !news.is_unreadable)
    }
}
