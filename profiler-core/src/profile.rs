//! One run of the benchmarks on one node.

mod validate;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::inventory::Inventory;
use crate::metric::{Metric, Part};
use crate::name::NodeName;
pub use validate::{InvalidProfile, SCORE_RANGE};

/// The suite of scores from a file that names none.
pub const IMPORTED_SUITE: &str = "imported";

/// The built-in benchmarks' suites are this and a number.
pub const BUILTIN_SUITE_PREFIX: &str = "builtin-";

/// The version of a benchmark that `versions` does not list.
pub const FIRST_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"node": "example-node", "suite": "imported", "taken_at": "2026-01-31T12:00:00Z", "scores": {"example_score": {"value": 4200.0}}}))]
pub struct Profile {
    pub node: NodeName,
    /// The set of benchmarks. Scores of different suites are never compared.
    #[schema(example = "imported")]
    pub suite: String,
    /// When the profile was taken. Only an import may leave it out.
    #[schema(value_type = Option<String>, format = DateTime, example = "2026-01-31T12:00:00Z")]
    pub taken_at: Option<Time>,
    /// Whether this was a long run, whose disk scores are not compared with a short one's.
    #[serde(default)]
    pub thorough: bool,
    pub inventory: Option<Inventory>,
    /// Stands in for an inventory: nodes with the same text are twins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hardware: Option<String>,
    /// Stands in for an inventory: how many CPUs the scores were measured on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(example = 16.0)]
    pub cpus: Option<f64>,
    /// The version of each site benchmark, and of each built-in one that is past its first. Scores of
    /// different versions are never compared.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(example = json!({}))]
    pub versions: BTreeMap<Metric, u32>,
    #[schema(example = json!({"cpu_single": {"value": 4200.0}}))]
    pub scores: BTreeMap<Metric, Score>,
    /// The benchmarks that do not apply to the node, each with the reason.
    #[serde(default)]
    #[schema(example = json!({}))]
    pub skipped: BTreeMap<Metric, String>,
    /// The benchmarks that should have given a score and did not, each with the cause.
    #[serde(default)]
    #[schema(example = json!({}))]
    pub failed: BTreeMap<Metric, String>,
    /// Why each benchmark was skipped or failed, where that is one of the known causes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(example = json!({}))]
    pub causes: BTreeMap<Metric, Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    NotAsked,
    InUse,
    NoDriver,
    /// The node lacks the hardware, or its settings or its file system rule the benchmark out.
    NoHardware,
    NoSpace,
    WrongResult,
}

/// What one benchmark of a profile gave.
#[derive(Clone, Copy, Debug)]
pub enum Outcome<'a> {
    Measured(&'a Score),
    Failed { cause: Option<Cause>, text: &'a str },
    NotRun { cause: Option<Cause>, text: &'a str },
}

/// A fingerprint of the hardware and the benchmarks. When it changes, a new profile is due.
pub fn basis(inventory: &Inventory, suite: &str, versions: &BTreeMap<Metric, u32>) -> String {
    let versions = versions.iter().map(|(metric, version)| format!(", {metric} {version}"));
    inventory.profile_basis(suite) + &versions.collect::<String>()
}

impl Profile {
    /// A profile of bare scores, as a table gives them.
    pub fn imported(node: NodeName, scores: impl IntoIterator<Item = (Metric, f64)>) -> Self {
        Self {
            node,
            suite: IMPORTED_SUITE.into(),
            taken_at: None,
            thorough: false,
            inventory: None,
            hardware: None,
            cpus: None,
            scores: scores.into_iter().map(|(m, value)| (m, Score::new(m, value))).collect(),
            versions: BTreeMap::new(),
            skipped: BTreeMap::new(),
            failed: BTreeMap::new(),
            causes: BTreeMap::new(),
        }
    }

    /// Each benchmark that the profile mentions. A failure outweighs a score of the same metric, and a score a skip.
    pub fn outcomes(&self) -> impl Iterator<Item = (Metric, Outcome<'_>)> {
        let cause = |metric| self.causes.get(&metric).copied();
        let skipped = self
            .skipped
            .iter()
            .map(|(&metric, text)| (metric, Outcome::NotRun { cause: cause(metric), text }));
        let measured =
            self.scores.iter().map(|(&metric, score)| (metric, Outcome::Measured(score)));
        let failed = self
            .failed
            .iter()
            .map(|(&metric, text)| (metric, Outcome::Failed { cause: cause(metric), text }));
        BTreeMap::from_iter(skipped.chain(measured).chain(failed)).into_iter()
    }

    /// The CPUs that work may use, if they are known.
    pub fn usable_cpus(&self) -> Option<f64> {
        self.inventory
            .as_ref()
            .map(Inventory::usable_cores)
            .filter(|&cpus| cpus > 0.0)
            .or(self.cpus)
    }

    /// Whether the profile is the result of a network test, and says nothing of the rest of the node.
    pub fn is_network_test(&self) -> bool {
        let mut metrics = self.scores.keys().chain(self.failed.keys());
        self.inventory.is_none() && metrics.all(|metric| metric.part() == Part::Network)
    }

    /// The version of the benchmark that gave this metric's score.
    pub fn version(&self, metric: Metric) -> u32 {
        self.versions.get(&metric).copied().unwrap_or(FIRST_VERSION)
    }

    /// Puts profiles in the order in which they were taken, whatever order they came in, and drops
    /// repeats. Those with no time count as the newest.
    pub fn put_in_order(profiles: &mut Vec<Self>) {
        let are_tied = |a: &Self, b: &Self| a.node == b.node && a.taken_at == b.taken_at;
        profiles.sort_by_cached_key(|profile| {
            (profile.taken_at.unwrap_or(Time::MAX_UTC), profile.node.clone())
        });
        profiles.chunk_by_mut(are_tied).for_each(|tied| tied.sort_by_cached_key(Self::fingerprint));
        profiles.dedup_by(|a, b| are_tied(a, b) && a.fingerprint() == b.fingerprint());
    }

    /// Two profiles of one node and time are the same run if they agree in this.
    pub fn fingerprint(&self) -> Vec<u8> {
        let mut bytes = self.suite.as_bytes().to_vec();
        for (metric, score) in &self.scores {
            bytes.push(0);
            bytes.extend(metric.as_str().bytes().chain(score.value.to_be_bytes()));
        }
        bytes
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Score {
    pub value: f64,
    #[serde(default)]
    pub unit: String,
    /// The standard deviation of the run's repetitions, as a fraction of the value.
    pub spread: Option<f64>,
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// How the score was measured, such as `avx512` or `io_uring`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// Each device's own value, where there are several. The score is that of the worst GPU, or the sum of the sockets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<DeviceScore>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DeviceScore {
    /// A GPU's PCI address, where the driver tells it, or a name such as `socket 1`.
    pub id: String,
    pub value: f64,
    /// Only devices of one model are compared with each other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub under_load: Option<GpuState>,
}

/// What a GPU's driver said while a benchmark ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct GpuState {
    /// Why the GPU's clocks were lowered, such as `sw_power_cap` or `hw_thermal_slowdown`.
    pub throttle_reasons: Vec<String>,
    /// The uncorrected errors in the GPU's memory since the driver was loaded.
    pub uncorrected_errors: Option<u64>,
    pub pcie_generation: Option<u32>,
    pub pcie_lanes: Option<u32>,
}

impl Score {
    /// The device that gave the score. A sum has none.
    pub fn worst_device(&self) -> Option<&DeviceScore> {
        let slowest = self.devices.iter().min_by(|a, b| a.value.total_cmp(&b.value))?;
        let total: f64 = self.devices.iter().map(|device| device.value).sum();
        ((slowest.value - self.value).abs() <= (total - self.value).abs()).then_some(slowest)
    }

    pub fn new(metric: Metric, value: f64) -> Self {
        Self {
            value,
            unit: metric.unit().into(),
            spread: None,
            warnings: Vec::new(),
            method: None,
            devices: Vec::new(),
        }
    }

    pub fn has_warning(&self, kind: WarningKind) -> bool {
        self.warnings.iter().any(|warning| warning.kind == kind)
    }

    /// Whether the score is unreliable: it says more about the circumstances of the run than about the node.
    pub fn is_spoilt(&self) -> bool {
        self.warnings.iter().any(|warning| warning.kind.spoils())
    }
}

/// A reason to doubt a score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    pub kind: WarningKind,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub remedy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    BusyNode,
    StealTime,
    Throttled,
    PowerSaving,
    CachedStorage,
    NetworkStorage,
    SmallBuffer,
    UnoptimisedBuild,
    DeviceInUse,
    SlowLink,
    SlowCore,
    /// A kind that a later release added.
    #[serde(other)]
    Other,
}

impl WarningKind {
    /// Whether this warning makes a score unreliable. Throttling and steal time do not, since work on that node would
    /// meet them too.
    pub fn spoils(self) -> bool {
        matches!(
            self,
            Self::BusyNode
                | Self::CachedStorage
                | Self::SmallBuffer
                | Self::UnoptimisedBuild
                | Self::DeviceInUse
        )
    }

    pub fn because(self, message: impl Into<String>) -> Warning {
        let remedy = match self {
            Self::BusyNode => "Profile again when the node is quiet.",
            Self::StealTime => "The host is oversubscribed; use dedicated cores if that matters.",
            Self::Throttled => {
                "Lift the limit or check the cooling, unless work meets the same limit."
            }
            Self::PowerSaving => {
                "Set the CPU governor to `performance`, unless work runs this way too."
            }
            Self::CachedStorage => {
                "Point --scratch at a folder on a disk whose file system honours direct IO."
            }
            Self::NetworkStorage => "Point --scratch at a local disk, unless work uses this mount.",
            Self::SmallBuffer => "Free some memory or raise the memory limit, and profile again.",
            Self::UnoptimisedBuild => "Build with `cargo build --release`.",
            Self::DeviceInUse => "Profile again when all the GPUs are free.",
            Self::SlowLink => "Reseat the card, and check its riser and the BIOS's PCIe settings.",
            Self::SlowCore => "If it is the same CPU next time, run a burn-in.",
            Self::Other => "",
        };
        Warning { kind: self, message: message.into(), remedy: remedy.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_score(value: f64) -> Profile {
        Profile::imported("n1".parse().unwrap(), [(Metric::CpuSingle, value)])
    }

    #[test]
    fn a_score_is_positive_and_finite() {
        assert_eq!(with_score(0.001).validate(), Ok(()));
        for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            let message = with_score(bad).validate().unwrap_err().to_string();
            assert!(message.starts_with("cpu_single is"), "{message}");
        }
    }

    #[test]
    fn a_later_releases_metrics_are_kept_and_its_fields_and_warnings_passed_over() {
        let profile: Profile = serde_json::from_str(
            r#"{"node": "N1", "suite": "builtin-9", "novel": 1, "scores": {
                "gpu_flops": {"value": 1},
                "cpu_single": {"value": 2, "warnings": [{"kind": "solar_flare"}]}}}"#,
        )
        .unwrap();
        assert_eq!(profile.scores[&Metric::named("gpu_flops").unwrap()].value, 1.0);
        assert!(!profile.scores[&Metric::CpuSingle].is_spoilt());
    }

    #[test]
    fn order_and_repeats_in_a_file_do_not_matter() {
        let mut profiles = vec![with_score(2.0), with_score(1.0), with_score(2.0)];
        Profile::put_in_order(&mut profiles);
        assert_eq!(profiles, [with_score(1.0), with_score(2.0)]);
    }
}
