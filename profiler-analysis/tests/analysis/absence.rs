//! The rule of health itself: the absence of evidence never clears a confirmed fault.

use std::collections::BTreeMap;
use std::mem::take;

use profiler_analysis::{Assessment, History, Settings, Summaries, assess};
use profiler_core::metric::Metric::{CpuSingle, SeqRead};
use profiler_core::name::NodeName;
use profiler_core::profile::{Cause, Profile, WarningKind};

use crate::{Random, changed, on_server, run};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    SlowedDown,
    AlwaysSlow,
    DeadDisk,
    LostMemory,
    BuiltWithLess,
}

/// The node `a` among four twins.
#[derive(Default)]
struct Fleet {
    histories: BTreeMap<NodeName, History>,
    assessment: Assessment,
    day: i64,
    boots: u32,
    version: u32,
    suite: u32,
}

impl Fleet {
    fn profile(&mut self, name: &str, fault: Option<Fault>) -> Profile {
        self.day += 1;
        let speed =
            if matches!(fault, Some(Fault::SlowedDown | Fault::AlwaysSlow)) { 60.0 } else { 100.0 };
        let mut profile = on_server(run(name, self.day, &[(CpuSingle, speed), (SeqRead, 500.0)]));
        (profile.suite, profile.versions) =
            (format!("builtin-{}", 1 + self.suite), [(CpuSingle, 1 + self.version)].into());
        if fault == Some(Fault::DeadDisk) {
            profile.scores.remove(&SeqRead);
            profile.failed.insert(SeqRead, "IO failed".into());
        }
        changed(profile, |it| {
            (it.system.machine_id, it.system.serial) =
                (Some(format!("boot {}", self.boots)), Some(format!("SN-{name}")));
            it.memory.total_bytes = Some(
                if matches!(fault, Some(Fault::LostMemory | Fault::BuiltWithLess)) {
                    192
                } else {
                    256
                } << 30,
            );
        })
    }

    fn add(&mut self, profile: &Profile) {
        let history = self.histories.entry(profile.node.clone()).or_default();
        history.push(profile, profile.taken_at.unwrap(), &Settings::default());
        self.assess();
    }

    fn measure(&mut self, name: &str, fault: Option<Fault>) {
        let profile = self.profile(name, fault);
        self.add(&profile);
    }

    fn assess(&mut self) {
        let now = run("a", self.day, &[]).taken_at.unwrap();
        let last = take(&mut self.assessment);
        self.assessment =
            assess(last, &self.histories, &Settings::default(), Summaries::Omit, now).assessment;
    }

    fn history(&mut self, name: &str) -> &mut History {
        self.histories.get_mut(&name.parse().unwrap()).unwrap()
    }

    fn health(&self) -> &str {
        &self.assessment.nodes[&"a".parse().unwrap()].labels["health"]
    }

    fn with(fault: Fault) -> Self {
        let mut fleet = Self::default();
        for _ in 0..3 {
            ["b", "c", "d", "e"].into_iter().for_each(|twin| fleet.measure(twin, None));
            fleet.measure(
                "a",
                Some(fault)
                    .filter(|&fault| matches!(fault, Fault::AlwaysSlow | Fault::BuiltWithLess)),
            );
        }
        (0..3).for_each(|_| fleet.measure("a", Some(fault)));
        fleet
    }

    /// Does something to the node that is no evidence of a repair.
    fn disturb(&mut self, fault: Fault, random: &mut Random) -> &'static str {
        let mut profile = self.profile("a", Some(fault));
        let twin = ["b", "c", "d", "e"][random.between(0.0, 4.0) as usize];
        match random.between(0.0, 12.0) as u8 {
            0 => {
                let cause = [Cause::NotAsked, Cause::NoSpace, Cause::InUse]
                    [random.between(0.0, 3.0) as usize];
                let metric = if fault == Fault::DeadDisk { SeqRead } else { CpuSingle };
                profile.scores.remove(&metric);
                profile.failed.remove(&metric);
                (profile.skipped, profile.causes) =
                    ([(metric, "why".into())].into(), [(metric, cause)].into());
                (0..4).for_each(|_| self.add(&profile));
                "skips"
            }
            1 => {
                let mut good = Profile { inventory: None, ..self.profile("a", None) };
                good.suite =
                    if random.between(0.0, 2.0) < 1.0 { "imported".into() } else { good.suite };
                self.add(&good);
                "an import of good scores"
            }
            2 => {
                self.boots += 1;
                self.measure("a", Some(fault));
                "a reboot"
            }
            3 => {
                let history = self.history("a");
                *history = History::from_checkpoint(&history.to_checkpoint().unwrap()).unwrap();
                self.assess();
                "a restart"
            }
            4 => {
                self.version += 1;
                (0..3).for_each(|_| self.measure("a", Some(fault)));
                "a new version of the benchmark"
            }
            5 => {
                self.history(twin).accept(profile.taken_at.unwrap());
                self.assess();
                "the acceptance of a twin"
            }
            6 => {
                self.history(twin).retired = true;
                self.assess();
                "a twin's retirement"
            }
            7 => {
                profile
                    .scores
                    .values_mut()
                    .for_each(|score| score.warnings.push(WarningKind::BusyNode.because("")));
                self.add(&profile);
                "a busy run"
            }
            8 => {
                for retired in [true, false] {
                    self.history("a").retired = retired;
                    self.assess();
                }
                "a retirement and a return"
            }
            9 => {
                let unread = changed(profile, |it| it.memory.total_bytes = None);
                (0..3).for_each(|_| self.add(&unread));
                "an inventory that cannot be read"
            }
            10 => {
                self.suite += 1;
                (0..3).for_each(|_| self.measure("a", Some(fault)));
                "a new suite"
            }
            _ => {
                self.measure(twin, None);
                "a twin's profile"
            }
        }
    }
}

const FAULTS: [Fault; 5] = [
    Fault::SlowedDown,
    Fault::AlwaysSlow,
    Fault::DeadDisk,
    Fault::LostMemory,
    Fault::BuiltWithLess,
];

#[test]
fn only_good_observations_an_acceptance_or_another_machine_end_a_confirmed_fault() {
    for (seed, fault) in (0..200).zip(FAULTS.into_iter().cycle()) {
        let (mut fleet, mut random, mut happened) =
            (Fleet::with(fault), Random::seeded(seed), Vec::new());
        for _ in 0..20 {
            happened.push(fleet.disturb(fault, &mut random));
            assert_eq!(fleet.health(), "degraded", "seed {seed}: {fault:?} after {happened:?}");
        }
    }
}

#[test]
fn each_of_those_three_does_end_it() {
    let repair = |fleet: &mut Fleet, _| (0..2).for_each(|_| fleet.measure("a", None));
    let accept = |fleet: &mut Fleet, fault| {
        let history = fleet.history("a");
        history.accept(history.profiled_at().unwrap() + chrono::TimeDelta::microseconds(1));
        (0..4).for_each(|_| fleet.measure("a", Some(fault)));
    };
    let replace = |fleet: &mut Fleet, _| {
        let profile =
            changed(fleet.profile("a", None), |it| it.system.serial = Some("SN-new".into()));
        fleet.add(&profile);
    };
    let ends: [fn(&mut Fleet, Fault); 3] = [repair, accept, replace];
    for (fault, (index, end)) in
        FAULTS.into_iter().flat_map(|fault| ends.iter().enumerate().map(move |end| (fault, end)))
    {
        let mut fleet = Fleet::with(fault);
        end(&mut fleet, fault);
        assert_eq!(fleet.health(), "ok", "{fault:?}, way {index}");
    }
}
