//! Signs that a node is not doing what it should.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::metric::{Metric, Part};
use crate::name::NodeName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub node: NodeName,
    pub kind: FindingKind,
    /// The benchmark's metric, or `None` where the finding is not about a benchmark.
    #[serde(flatten, with = "under_both_names")]
    #[schema(value_type = MetricFields, inline)]
    pub metric: Option<Metric>,
    /// The other metrics that show the same fault. The figures are those of `metric`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub other_metrics: Vec<Metric>,
    /// Whether enough runs in a row have shown the fault. The finding then makes the node `degraded`, unless it is
    /// about a whole kind of machine.
    pub confirmed: bool,
    /// How many runs have shown the fault.
    pub runs: usize,
    /// For a confirmed finding of a benchmark, how many more good runs in a row would clear it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub good_runs_to_clear: Option<usize>,
    /// What is missing, as a fraction of what was expected.
    pub shortfall: f64,
    pub value: f64,
    pub expected: f64,
    pub evidence: String,
    /// When the first run that showed the fault was taken.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub since: Option<Time>,
    /// For a finding from profiles, when a run last tested for the fault, with a good or a bad result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub tested_at: Option<Time>,
    /// Whether the node has had a profile since `tested_at` that could not test for the fault.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untested: bool,
    /// The check that failed, the device that is slow, or the kind of machine that has slowed down.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The likely cause, where the evidence shows one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// For `kind_slower`, all the nodes that have slowed down. `node` is the first of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<NodeName>,
}

impl Finding {
    /// Whether a network test, and no profile, confirms or clears the finding.
    pub fn is_about_network(&self) -> bool {
        self.metric.is_some_and(|metric| metric.part() == Part::Network)
    }

    /// Whether the node's next profiles will confirm or clear the finding.
    pub fn is_suspicion(&self) -> bool {
        !self.confirmed && !self.untested && !self.is_about_network()
    }

    /// Whether both say that the same part is slow, or that it has the same kind of fault.
    pub fn is_about_the_same_part(&self, other: &Self) -> bool {
        (self.kind == other.kind || (self.kind.is_of_speed() && other.kind.is_of_speed()))
            && self.metric.map(Area::of) == other.metric.map(Area::of)
    }

    /// A confirmed finding with no figures: what was expected is missing altogether.
    pub fn new(node: &NodeName, kind: FindingKind, since: Time, evidence: String) -> Self {
        Self {
            node: node.clone(),
            kind,
            metric: None,
            other_metrics: Vec::new(),
            confirmed: true,
            runs: 1,
            good_runs_to_clear: None,
            tested_at: None,
            untested: false,
            shortfall: 1.0,
            value: 0.0,
            expected: 0.0,
            evidence,
            since: Some(since),
            subject: None,
            cause: None,
            nodes: Vec::new(),
        }
    }
}

/// The metrics that one fault usually shows in together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    /// A CPU that is held back lowers the memory's scores too.
    CpuAndMemory,
    Disk,
    Gpu,
    Network,
    Site(Metric),
}

impl Area {
    pub fn of(metric: Metric) -> Self {
        match metric.part() {
            Part::Cpu | Part::Memory => Self::CpuAndMemory,
            Part::Disk => Self::Disk,
            Part::Gpu => Self::Gpu,
            Part::Network => Self::Network,
            Part::Site => Self::Site(metric),
        }
    }
}

/// The API shows a finding's metric under two names.
#[derive(Serialize, Deserialize, ToSchema)]
struct MetricFields {
    /// The benchmark's metric, built in or the site's own. Null unless the finding is about a benchmark.
    #[schema(value_type = Option<String>)]
    metric: Option<Metric>,
    /// The same as `metric`.
    #[schema(value_type = Option<String>)]
    metric_name: Option<Metric>,
}

mod under_both_names {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Metric, MetricFields};

    pub(super) fn serialize<S: Serializer>(
        &metric: &Option<Metric>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        MetricFields { metric, metric_name: metric }.serialize(to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<Metric>, D::Error> {
        Ok(MetricFields::deserialize(from)?.metric)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    SlowerThanTwins,
    SlowerThanBefore,
    HardwareLost,
    BenchmarkFailed,
    CheckFailed,
    /// The kernel or a GPU has recorded an error that means broken hardware.
    HardwareError,
    LessThanTwins,
    KindSlower,
    SlowerThanOtherDevices,
    BurnInFailed,
    /// This finding is never confirmed, since the job may be the cause.
    Overheating,
    /// A kind that a later release added.
    #[serde(other)]
    Other,
}

impl FindingKind {
    /// Whether this kind of finding says that one node is slow.
    pub const fn is_of_speed(self) -> bool {
        matches!(
            self,
            Self::SlowerThanBefore | Self::SlowerThanTwins | Self::SlowerThanOtherDevices
        )
    }
}
