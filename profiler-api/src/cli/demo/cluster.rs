//! The made-up machines: what each has, scores and runs at any moment.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::inventory::Inventory;
use profiler_core::load::{AgentState, GpuUse, LoadReport, Power, Sample, UserUse};
use profiler_core::metric::{Metric, Part};
use profiler_core::name::NodeName;
use profiler_core::network::{NetworkTest, NodeResult};
use profiler_core::profile::{DeviceScore, Profile, Score, WarningKind};
use profiler_core::slurm::{Allocation, Pool, Resources, SlurmNode, SlurmUser, Snapshot};
use profiler_core::text::significant;
use serde_json::json;

struct Kind {
    name: &'static str,
    count: usize,
    cpu: &'static str,
    threads: u32,
    memory_gib: u64,
    gpus: u32,
    price: f64,
    /// How much more of the load steering gives this kind than the others.
    preference: f64,
    /// The scores in the order of [`Metric::ALL`], with 0 for a metric that the kind lacks.
    scores: [f64; Metric::COUNT],
}

#[rustfmt::skip]
const KINDS: [Kind; 4] = [
    Kind { name: "new", count: 6, cpu: "Example CPU 9000", threads: 128, memory_gib: 512, gpus: 0, price: 2.4, preference: 0.3,
        scores: [61e3, 56e5, 6100.0, 72e4, 104.0, 6800.0, 4000.0, 61e4, 3e5, 0.0, 0.0, 0.0, 0.0, 2900.0, 30.0] },
    Kind { name: "gpu", count: 3, cpu: "Example CPU 8000", threads: 64, memory_gib: 1024, gpus: 4, price: 9.0, preference: 0.0,
        scores: [52e3, 25e5, 3600.0, 45e4, 110.0, 6800.0, 4000.0, 61e4, 3e5, 62e3, 31e3, 29e5, 51e3, 2900.0, 30.0] },
    Kind { name: "mid", count: 6, cpu: "Example CPU 6000", threads: 64, memory_gib: 256, gpus: 0, price: 0.8, preference: -0.3,
        scores: [40e3, 19e5, 2900.0, 34e4, 88.0, 540.0, 500.0, 93e3, 71e3, 0.0, 0.0, 0.0, 0.0, 1170.0, 45.0] },
    Kind { name: "old", count: 3, cpu: "Example CPU 2000", threads: 16, memory_gib: 64, gpus: 0, price: 0.3, preference: -0.4,
        scores: [27e3, 33e4, 410.0, 68e3, 79.0, 180.0, 170.0, 390.0, 420.0, 0.0, 0.0, 0.0, 0.0, 117.0, 120.0] },
];
/// Each user's name, program and account.
const USERS: [(&str, &str, &str); 4] = [
    ("user1", "lammps", "physics"),
    ("user2", "python3", "vision"),
    ("user3", "bwa", "genomics"),
    ("user4", "gmx", "physics"),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fault {
    None,
    HotCpu,
    SlowGpu,
    Offline,
    /// The machine's memory was slow for a while, until an admin repaired it.
    Repaired,
}

pub(super) const REPAIRED_DAYS_AGO: i64 = 33;
/// The memory that an idle node uses.
const SYSTEM_MEMORY_BYTES: u64 = 2 << 30;

#[derive(Clone)]
pub(super) struct Machine {
    pub(super) name: NodeName,
    pub(super) fault: Fault,
    kind: &'static Kind,
    index: usize,
}

pub(super) fn machines() -> Result<Vec<Machine>> {
    let numbered = KINDS.iter().flat_map(|kind| (1..=kind.count).map(move |number| (kind, number)));
    let machine = |(index, (kind, number)): (usize, (&'static Kind, usize))| {
        let fault = match (kind.name, number) {
            ("mid", 4) => Fault::HotCpu,
            ("gpu", 2) => Fault::SlowGpu,
            ("new", 5) => Fault::Repaired,
            ("old", 3) => Fault::Offline,
            _ => Fault::None,
        };
        Ok(Machine { name: format!("demo-{}{number}", kind.name).parse()?, fault, kind, index })
    };
    numbered.enumerate().map(machine).collect()
}

pub(super) fn network_test(machines: &[Machine], time: Time, now: Time) -> Result<NetworkTest> {
    let result = |machine: &Machine| {
        let profile = machine.profile(time, now)?;
        let score = |metric| Some(profile.scores.get(&metric)?.value);
        let net_bandwidth = score(Metric::NetBandwidth);
        Ok(NodeResult {
            name: machine.name.clone(),
            net_bandwidth,
            net_latency: score(Metric::NetLatency),
            sent: net_bandwidth,
            received: net_bandwidth,
            link_mbps: profile
                .inventory
                .as_ref()
                .and_then(|inventory| inventory.network.as_ref()?.first()?.speed_mbps),
            mtu: Some(9000),
            partners: 2,
            suspicion: None,
        })
    };
    let nodes = machines.iter().map(result).collect::<Result<_>>()?;
    Ok(NetworkTest {
        started_at: Some(time),
        finished_at: Some(time),
        nodes,
        ..NetworkTest::default()
    })
}

/// The price of each kind of machine, by the line that describes its hardware.
pub(super) fn prices(machines: &[Machine]) -> BTreeMap<String, f64> {
    let price = |machine: &Machine| {
        Some((
            profiler_analysis::twin_text(
                &machine.profile(Time::UNIX_EPOCH, Time::UNIX_EPOCH).ok()?,
            )?,
            machine.kind.price,
        ))
    };
    machines.iter().filter_map(price).collect()
}

/// A number from -1 to 1 that is always the same for one key.
fn noise(key: impl Hash) -> f64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    (hasher.finish() % 2001) as f64 / 1000.0 - 1.0
}

fn gpu_address(index: u32) -> String {
    format!("0000:{:x}:00.0", 0x18 + 0x20 * index)
}

impl Machine {
    pub(super) fn owners(&self) -> Vec<String> {
        Vec::from_iter((self.kind.gpus > 0).then(|| "vision".into()))
    }

    fn inventory(&self, has_new_kernel: bool) -> serde_json::Result<Inventory> {
        let Kind { cpu, threads, memory_gib, gpus, scores, .. } = self.kind;
        let gpu = |index| json!({"pci_address": gpu_address(index), "pci_id": "ffff:0001", "model": "Example GPU", "memory_bytes": 80u64 << 30});
        serde_json::from_value(json!({
            "cpu": {"model": cpu, "logical": threads, "cores": threads / 2, "sockets": 2},
            "memory": {"total_bytes": memory_gib << 30},
            "gpus": Vec::from_iter((0..*gpus).map(gpu)),
            "network": [{"name": "eth0", "up": true, "speed_mbps": (scores[Metric::COUNT - 2] / 117.0).round() as u32 * 1000}],
            "system": {"kernel": if has_new_kernel { "6.8" } else { "6.1" }, "bios": "2.4", "serial": format!("DEMO{:04}", self.index)},
        }))
    }

    /// Faults begin ten days before the demonstration's `start`, and a new kernel comes twenty days before it.
    pub(super) fn profile(&self, time: Time, start: Time) -> Result<Profile> {
        let [is_faulty, has_new_kernel] = [10, 20].map(|days| start - time < TimeDelta::days(days));
        let is_unrepaired =
            (REPAIRED_DAYS_AGO + 1..REPAIRED_DAYS_AGO + 4).contains(&(start - time).num_days());
        let was_busy = (start - time).num_days() == 27;
        let score = |(metric, usual): (Metric, f64)| {
            let factor =
                1.0 + metric.spec().noise.min(0.2) / 3.0 * noise((self.index, metric, time));
            let mut score = Score::new(metric, significant(usual * factor, 4));
            match metric.part() {
                Part::Cpu if was_busy => {
                    score.value *= 0.6;
                    score
                        .warnings
                        .push(WarningKind::BusyNode.because("other work used 40% of the CPUs"));
                }
                Part::Cpu if is_faulty && self.fault == Fault::HotCpu => {
                    score.value *= 0.72;
                    score
                        .warnings
                        .push(WarningKind::Throttled.because("the CPU was throttled for heat"));
                }
                Part::Memory
                    if is_unrepaired
                        && self.fault == Fault::Repaired
                        && metric == Metric::MemBandwidth =>
                {
                    score.value *= 0.55;
                }
                Part::Disk if has_new_kernel && metric == Metric::RandRead => score.value *= 1.25,
                Part::Gpu => {
                    let is_slow = |index| {
                        is_faulty
                            && self.fault == Fault::SlowGpu
                            && metric == Metric::GpuTransfer
                            && index == 2
                    };
                    let value = |index| {
                        score.value
                            * if is_slow(index) { 0.25 } else { 1.0 + f64::from(index) / 500.0 }
                    };
                    let devices = (0..self.kind.gpus).map(|index| DeviceScore {
                        id: gpu_address(index),
                        value: value(index),
                        ..DeviceScore::default()
                    });
                    score.devices = devices.collect();
                    score.value = score
                        .devices
                        .iter()
                        .map(|device| device.value)
                        .fold(f64::INFINITY, f64::min);
                }
                _ => {}
            }
            (metric, score)
        };
        Ok(Profile {
            suite: "demo".into(),
            taken_at: Some(time),
            inventory: Some(self.inventory(has_new_kernel)?),
            scores: Metric::ALL
                .into_iter()
                .zip(self.kind.scores)
                .filter(|(_, usual)| *usual > 0.0)
                .map(score)
                .collect(),
            ..Profile::imported(self.name.clone(), [])
        })
    }

    /// The share of the machine's cores that jobs hold. It follows the day, and changes a little every half minute.
    fn allocated(&self, time: Time) -> f64 {
        let daily = (time.timestamp() as f64 / 86_400.0 * std::f64::consts::TAU).sin();
        let own = 0.3 * noise((self.index, time.timestamp() / 14_400))
            + 0.1 * noise((self.index, time.timestamp() / 30));
        ((0.5 + self.kind.preference + 0.2 * daily + own).clamp(0.0, 1.0) * 8.0).round() / 8.0
    }

    fn user(&self) -> (&'static str, &'static str, &'static str) {
        USERS[if self.kind.gpus > 0 { 1 } else { self.index % USERS.len() }]
    }

    fn resources(&self, time: Time) -> Resources {
        let share = |count: u32| (f64::from(count) * self.allocated(time)) as u32;
        let (cpus, gpus) = (self.kind.threads, self.kind.gpus);
        Resources {
            cpus,
            gpus,
            cpus_allocated: share(cpus),
            gpus_allocated: share(gpus),
            ..Resources::default()
        }
    }

    /// What the machine's agent sends at this time, on the hardware of `profile`.
    pub(super) fn load_report(&self, profile: &Profile, time: Time) -> LoadReport {
        let interval_s = super::INTERVAL.as_secs_f64();
        let profile_basis =
            profile.inventory.as_ref().map(|inventory| inventory.profile_basis(&profile.suite));
        LoadReport {
            node: self.name.clone(),
            sent_at: None,
            agent: AgentState {
                interval_s,
                owners: self.owners(),
                profile_basis,
                ..AgentState::default()
            },
            samples: vec![self.sample(time, interval_s)],
            actions: Vec::new(),
        }
    }

    pub(super) fn sample(&self, time: Time, seconds: f64) -> Sample {
        let (held, (user, program, account)) = (self.resources(time), self.user());
        let (cores, memory) = (f64::from(held.cpus), self.kind.memory_gib << 30);
        let used = significant(
            f64::from(held.cpus_allocated) * (0.8 + 0.08 * noise((self.index, time))),
            3,
        );
        let memory_bytes = (0.6 * used / cores * memory as f64) as u64;
        let gpu = |index| {
            let is_busy = index < held.gpus_allocated;
            let users = Vec::from_iter(is_busy.then(|| user.into()));
            GpuUse {
                id: Some(gpu_address(index)),
                utilisation: Some(0.9 * f64::from(is_busy)),
                memory_used_bytes: Some(u64::from(is_busy) << 35),
                users,
            }
        };
        let working = UserUse {
            name: user.into(),
            cpu_percent: 100.0 * used,
            memory_bytes,
            programs: vec![program.into()],
            groups: vec![account.into()],
        };
        let watts =
            80.0 + cores + 3.0 * used + f64::from(70 * held.gpus + 450 * held.gpus_allocated);
        Sample {
            taken_at: time,
            seconds,
            usable_cores: cores,
            cores_used: used,
            memory_total_bytes: Some(memory),
            memory_free_bytes: Some(memory - memory_bytes - SYSTEM_MEMORY_BYTES),
            gpus: (0..held.gpus).map(gpu).collect(),
            users: Vec::from_iter((used > 0.0).then_some(working)),
            power: Some(Power {
                measured_watts: Some(watts),
                estimated_watts: None,
                covers: "the whole node".into(),
            }),
            celsius: [(
                "cpu".into(),
                if self.fault == Fault::HotCpu { 97.0 } else { 40.0 + 35.0 * used / cores },
            )]
            .into(),
            ..Sample::default()
        }
    }
}

pub(super) fn slurm(machines: &[Machine], time: Time) -> Snapshot {
    let (mut snapshot, mut partitions, mut users) =
        (Snapshot::default(), BTreeMap::<_, Resources>::new(), BTreeMap::<_, Resources>::new());
    for machine in machines {
        let (resources, partition) =
            (machine.resources(time), if machine.kind.gpus > 0 { "gpu" } else { "batch" });
        for sum in [
            &mut snapshot.total.resources,
            partitions.entry(partition).or_default(),
            users.entry(machine.user()).or_default(),
        ] {
            sum.add(&resources);
        }
        let partitions = vec![partition.into()];
        snapshot.nodes.push(SlurmNode {
            name: machine.name.to_string(),
            state: "mixed".into(),
            partitions,
            resources,
            ..SlurmNode::default()
        });
    }
    let user = |((name, _, account), Resources { cpus_allocated, gpus_allocated, .. }): (
        (&str, &str, &str),
        _,
    )| {
        let accounts = [(account.into(), Allocation { cpus_allocated, gpus_allocated })].into();
        SlurmUser {
            name: name.into(),
            cpus_allocated,
            gpus_allocated,
            accounts,
            ..SlurmUser::default()
        }
    };
    Snapshot {
        taken_at: Some(time),
        partitions: partitions
            .into_iter()
            .map(|(name, resources)| Pool { name: name.into(), resources, ..Pool::default() })
            .collect(),
        users: users.into_iter().map(user).collect(),
        ..snapshot
    }
}
