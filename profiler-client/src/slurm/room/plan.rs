//! Chooses the nodes to empty. `benches/room.py` models what this rule costs a full cluster.

use std::collections::{BTreeMap, HashMap};

use profiler_core::cap::most_out_of_service;
use profiler_core::hosts::{self, HostIndex};
use profiler_core::service::{Urgency, WantedTest};
use profiler_core::slurm::{SlurmNode, Snapshot, count};

/// Each job's nodes, which a queued one lacks, their number, its CPUs, the time that it has left, and the time that it has run.
pub(super) const SQUEUE: [&str; 6] = ["-a", "-h", "-t", "PD,R,CF,S,ST", "-o", "%N|%D|%C|%L|%M"];

const MOST_WAITING_SHARE: f64 = 0.02;

/// A routine test may idle a node for this share of the time since its last one.
const ROUTINE_SHARE: f64 = 0.004;

/// Any other test may idle a node for this long.
const URGENT_ALLOWANCE_S: f64 = 24.0 * 3600.0;

/// The advantage of a node that is reserved already, whose wait so far would be lost. Its allowance is multiplied by
/// this factor, and its wait divided by it.
const INCUMBENT_FACTOR: f64 = 2.0;

/// To save less idle time than this, it is not worth missing the chance that the jobs end early.
const SHORTEST_BACKFILL_S: f64 = 3600.0;

const SHORTEST_GUESS_S: f64 = 60.0;

/// The states in which a node could get a job.
const OPEN_STATES: [&str; 5] = ["idle", "mixed", "allocated", "completing", "planned"];

#[derive(Debug)]
pub(super) struct Candidate<'a> {
    pub(super) name: &'a str,
    pub(super) test: WantedTest,
    is_reserved: bool,
    /// The time until the node's last job ends.
    wait_s: f64,
    /// For how much of the wait the node's CPUs are idle, on average.
    idle_s: f64,
    /// Whether the queue is empty, or has a job that would end within the wait.
    can_backfill: bool,
}

/// When a reservation begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Start {
    /// No other job starts, so the test begins as soon as the present ones end, however early.
    Now,
    /// After this many seconds, when the node's last job must end. Until then Slurm backfills its CPUs with shorter
    /// jobs.
    After(f64),
}

impl Candidate<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.wait_s == 0.0
    }

    fn favour(&self) -> f64 {
        if self.is_reserved { INCUMBENT_FACTOR } else { 1.0 }
    }

    /// For how long the node's CPUs may be idle for this test.
    pub(super) fn allowance_s(&self) -> f64 {
        match self.test.urgency {
            Urgency::Overdue => ROUTINE_SHARE * self.test.age_s,
            Urgency::Suspect | Urgency::Unmeasured => URGENT_ALLOWANCE_S,
        }
    }

    /// When to reserve the node, or `None` if emptying it would cost too much.
    fn start(&self) -> Option<Start> {
        let idle_s = self.idle_s / self.favour();
        let is_affordable = idle_s <= self.allowance_s();
        match self.can_backfill {
            true if !is_affordable || idle_s > SHORTEST_BACKFILL_S => {
                Some(Start::After(self.wait_s))
            }
            _ => is_affordable.then_some(Start::Now),
        }
    }
}

/// Slurm writes `[[DAYS-]HOURS:]MINUTES:SECONDS`.
fn seconds(text: &str) -> Option<f64> {
    let parts = text.rsplit([':', '-']).zip([1.0, 60.0, 3600.0, 86_400.0]);
    parts.map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit)).sum()
}

#[derive(Default)]
struct Jobs {
    /// The CPUs of each job on each node, and the time until it ends.
    by_node: HashMap<String, Vec<(f64, f64)>>,
    /// The shortest time limit in the queue.
    shortest_queued_s: Option<f64>,
}

impl Jobs {
    fn parse(squeue: &str) -> Self {
        let mut jobs = Self::default();
        let rows = squeue
            .lines()
            .flat_map(|line| <[&str; 5]>::try_from(Vec::from_iter(line.trim().split('|'))));
        for [list, nodes, cpus, left, elapsed] in rows {
            if list.is_empty() {
                let limit_s = seconds(left).unwrap_or(f64::INFINITY);
                jobs.shortest_queued_s =
                    Some(jobs.shortest_queued_s.map_or(limit_s, |other| other.min(limit_s)));
            }
            let cpus =
                f64::from(count(cpus).unwrap_or(1)) / f64::from(count(nodes).unwrap_or(1).max(1));
            // A job with no limit is expected to run for as long again as it has.
            let guess = seconds(elapsed).unwrap_or(0.0).max(SHORTEST_GUESS_S);
            let left_s = seconds(left).unwrap_or(guess).max(1.0);
            for node in hosts::expand(list).unwrap_or_default() {
                jobs.by_node.entry(node).or_default().push((cpus, left_s));
            }
        }
        jobs
    }
}

/// The nodes that want a test, and that only jobs keep from it.
pub(super) fn candidates<'a>(
    snapshot: &'a Snapshot,
    squeue: &str,
    tests: &BTreeMap<String, WantedTest>,
    is_reserved: impl Fn(&str) -> bool,
) -> Vec<Candidate<'a>> {
    let tests = HostIndex::new(tests.iter().map(|(name, test)| (name.as_str(), *test)));
    let Jobs { by_node, shortest_queued_s } = Jobs::parse(squeue);
    let candidate = |node: &'a SlurmNode| {
        let (test, is_reserved) =
            (node.names().find_map(|name| tests.find(name))?, is_reserved(&node.name));
        let is_open =
            OPEN_STATES.contains(&node.state.as_str()) || (is_reserved && node.state == "reserved");
        let jobs = by_node.get(&node.name).map_or(&[][..], Vec::as_slice);
        let wait_s = jobs.iter().map(|(_, left_s)| *left_s).fold(0.0, f64::max);
        let busy_cpu_s: f64 = jobs.iter().map(|(cpus, left_s)| cpus * left_s).sum();
        let idle_s = wait_s - busy_cpu_s / f64::from(node.resources.cpus_available().max(1));
        (is_open && !node.in_maintenance).then_some(Candidate {
            name: &node.name,
            test,
            is_reserved,
            wait_s,
            idle_s,
            can_backfill: shortest_queued_s < Some(wait_s),
        })
    };
    snapshot.nodes.iter().filter_map(candidate).collect()
}

/// The most urgent of those that can be emptied at a fair cost, and among equals those that are empty soonest.
pub(super) fn choose(mut candidates: Vec<Candidate<'_>>, nodes: usize) -> Vec<(&str, Start)> {
    // A test that has its empty node is always finished.
    let rank = |one: &Candidate| (!(one.is_reserved && one.is_empty()), one.test.urgency);
    let wait = |one: &Candidate| one.wait_s / one.favour();
    candidates.sort_by(|a, b| {
        rank(a)
            .cmp(&rank(b))
            .then(wait(a).total_cmp(&wait(b)))
            .then(b.test.age_s.total_cmp(&a.test.age_s))
    });
    let affordable = candidates.iter().filter_map(|one| Some((one.name, one.start()?)));
    affordable.take(most_out_of_service(MOST_WAITING_SHARE, nodes)).collect()
}

#[cfg(test)]
mod tests {
    use profiler_core::service::Urgency::{Overdue, Suspect, Unmeasured};
    use profiler_core::slurm::Resources;

    use super::*;

    /// Which of this many nodes of four CPUs are chosen. Each that wants a test had its last a week ago.
    fn chosen(nodes: usize, squeue: &str, wanted: &[(&str, Urgency)], reserved: &str) -> String {
        let node = |number| SlurmNode {
            name: format!("n{number}"),
            state: if number == 9 { "draining" } else { "mixed" }.into(),
            resources: Resources { cpus: 4, ..Resources::default() },
            ..SlurmNode::default()
        };
        let snapshot = Snapshot { nodes: (1..=nodes).map(node).collect(), ..Snapshot::default() };
        let test = |&(name, urgency): &(&str, _)| {
            (name.into(), WantedTest { urgency, age_s: 604_800.0, is_running: false })
        };
        let tests = wanted.iter().map(test).collect();
        let chosen = choose(candidates(&snapshot, squeue, &tests, |name| name == reserved), nodes);
        let words = chosen.into_iter().map(|(name, start)| match start {
            Start::Now => name.into(),
            Start::After(seconds) => format!("{name}+{seconds}"),
        });
        Vec::from_iter(words).join(" ")
    }

    #[test]
    fn suspects_go_first_then_the_unmeasured_and_at_most_one_in_fifty_waits() {
        let wanted = [("n1", Overdue), ("n2.lab", Unmeasured), ("n3", Suspect), ("n9", Suspect)];
        let chosen = |nodes| chosen(nodes, "n[1-3]|3|12|10:00|1:00", &wanted, "n1");
        assert_eq!([10, 149, 500].map(chosen), ["n3", "n3 n2", "n3 n2 n1"]);
    }

    #[test]
    fn a_node_is_not_emptied_behind_a_long_job_that_leaves_its_other_cpus_idle() {
        let behind = |job: &str, urgency| {
            !chosen(3, &format!("{job}\n|1|1|UNLIMITED|0:00"), &[("n1", urgency)], "").is_empty()
        };
        assert!(
            !behind("n1|1|1|7-00:00:00|0:01", Suspect)
                && behind("n1|1|1|1-00:00:00|6-00:00:00", Suspect)
        );
        assert!(!behind("n1|1|1|1:00:00|0:01", Overdue) && behind("n1|1|1|50:00|0:01", Overdue));
        assert!(behind("n1|1|4|7-00:00:00|0:01", Overdue));
        assert!(
            behind("n1|1|1|UNLIMITED|5:00", Overdue)
                && !behind("n1|1|1|UNLIMITED|2-00:00:00", Suspect)
        );
    }

    #[test]
    fn a_reserved_node_gives_way_only_to_one_that_is_empty_much_sooner_and_never_once_it_is_empty()
    {
        let both = [("n1", Overdue), ("n2", Overdue)];
        let against =
            |left: &str| chosen(3, &format!("n1|1|4|10:00|0:01\nn2|1|4|{left}|0:01"), &both, "n1");
        assert_eq!(["6:00", "4:00"].map(against), ["n1", "n2"]);
        assert_eq!(chosen(3, "", &[("n1", Overdue), ("n2", Suspect)], "n1"), "n1");
    }

    #[test]
    fn where_shorter_jobs_can_fill_the_wait_the_reservation_begins_at_its_end() {
        let with_queue = |queue: &str| {
            chosen(3, &format!("n1|1|1|2-00:00:00|0:01\n{queue}"), &[("n1", Suspect)], "")
        };
        assert_eq!(
            ["", "|1|1|1:00:00|0:00", "|1|1|3-00:00:00|0:00"].map(with_queue),
            ["n1+172800", "n1+172800", ""]
        );
    }
}
