//! Which keys are ours, and how much may change at once.

use std::collections::BTreeMap;
use std::time::Duration;

use profiler_core::cap::most_out_of_service;
use profiler_core::label::{self, Labels};
use profiler_core::metric::{Catalogue, Metric};
use serde::Deserialize;

use super::steering::Obstacle;

/// The keys that Tarema's scheduler reads, valued 0 to 2.
const TAREMA_KEYS: [(&str, Metric); 7] = [
    ("CPU_ST", Metric::CpuSingle),
    ("CPU_MT", Metric::CpuMulti),
    ("RAM", Metric::MemBandwidth),
    ("SEQ_R", Metric::SeqRead),
    ("SEQ_W", Metric::SeqWrite),
    ("RAND_R", Metric::RandRead),
    ("RAND_W", Metric::RandWrite),
];

const STEERING_TAINT: &str = "steer-";
const MAINTENANCE_TAINT: &str = "maintenance";

/// The cluster autoscaler takes any taint with this prefix for a temporary one.
const AUTOSCALER_STARTUP_PREFIX: &str = "startup-taint.cluster-autoscaler.kubernetes.io";

/// The cluster autoscaler leaves a taint with this prefix out of its picture of a new Node. With any other hard taint on the
/// Node that it happens to copy, it would conclude that growing the group helps no Pod.
const AUTOSCALER_STATUS_PREFIX: &str = "status-taint.cluster-autoscaler.kubernetes.io";

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Rules {
    /// We own every label under this prefix, and no other.
    pub prefix: String,
    /// A change to more than this share of the labelled Nodes waits for an admin.
    pub max_change_share: f64,
    /// The labels to write, without the prefix; by default all.
    pub only: Option<Vec<String>>,
    pub steer: bool,
    /// What keeps steering off, as detected by the labeller.
    #[serde(skip)]
    pub obstacle: Option<Obstacle>,
    pub taint_degraded: bool,
    pub taint_effect: TaintEffect,
    pub max_tainted_share: f64,
    /// Whether the cluster autoscaler runs. If this is not set, the labeller detects it.
    pub cluster_autoscaler: Option<bool>,
    pub tarema: bool,
    /// A Node waits at the start-up gate for at most this long after it was created.
    #[serde(with = "humantime_serde")]
    pub gate_timeout: Duration,
    /// The share of the Nodes that the gate may keep out for being slow.
    pub max_held_share: f64,
}

/// What the taint on a degraded Node does. None of these evicts a Pod.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum TaintEffect {
    PreferNoSchedule,
    NoSchedule,
}

impl TaintEffect {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::PreferNoSchedule => "PreferNoSchedule",
            Self::NoSchedule => "NoSchedule",
        }
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            prefix: label::DEFAULT_PREFIX.into(),
            max_change_share: 0.25,
            only: None,
            steer: false,
            obstacle: None,
            taint_degraded: false,
            taint_effect: TaintEffect::PreferNoSchedule,
            max_tainted_share: 0.1,
            cluster_autoscaler: None,
            tarema: false,
            gate_timeout: Duration::from_mins(5),
            max_held_share: 0.1,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidRules {
    #[error(
        "the label prefix {0:?} must be a lower-case DNS name outside kubernetes.io and k8s.io"
    )]
    Prefix(String),
    #[error("labels.max_change_share, max_tainted_share and max_held_share must be from 0 to 1")]
    Share,
    #[error("labels.only has {0:?}, which is no label: the labels are {1}")]
    Label(String, String),
}

impl Rules {
    pub fn validate(&self, catalogue: &Catalogue) -> Result<(), InvalidRules> {
        let of_metrics = catalogue
            .metrics()
            .flat_map(|metric| [label::tier_key(metric), label::score_key(metric)]);
        let others = [label::GROUP, label::HEALTH, label::GPUS, label::PROVISIONAL];
        let keys = Vec::from_iter(others.map(String::from).into_iter().chain(of_metrics));
        if let Some(unknown) = self.only.iter().flatten().find(|key| !keys.contains(key)) {
            return Err(InvalidRules::Label(unknown.clone(), keys.join(", ")));
        }
        let is_part = |part: &str| {
            profiler_core::name::is_label_value(part)
                && !part.contains(|c: char| c == '_' || c.is_ascii_uppercase())
        };
        let reserved = [".kubernetes.io", ".k8s.io"]
            .iter()
            .any(|end| format!(".{}", self.prefix).ends_with(end));
        if self.prefix.len() > 253 || reserved || !self.prefix.split('.').all(is_part) {
            return Err(InvalidRules::Prefix(self.prefix.clone()));
        }
        let shares = [self.max_change_share, self.max_tainted_share, self.max_held_share];
        shares
            .iter()
            .all(|share| (0.0..=1.0).contains(share))
            .then_some(())
            .ok_or(InvalidRules::Share)
    }

    pub fn owns(&self, key: &str) -> bool {
        key.strip_prefix(&self.prefix).is_some_and(|rest| rest.starts_with('/'))
            || (self.tarema && TAREMA_KEYS.iter().any(|(tarema, _)| *tarema == key))
    }

    pub fn taint_key(&self) -> String {
        match (self.taint_effect, self.cluster_autoscaler) {
            (TaintEffect::NoSchedule, Some(true)) => {
                format!("{AUTOSCALER_STATUS_PREFIX}/{}", self.prefix)
            }
            _ => self.key("degraded"),
        }
    }

    /// Whether this is the key of the taint on degraded Nodes, in either of its spellings.
    pub fn is_taint_key(&self, key: &str) -> bool {
        key.split_once('/').is_some_and(|parts| {
            parts == (&self.prefix, "degraded") || parts == (AUTOSCALER_STATUS_PREFIX, &self.prefix)
        })
    }

    pub fn maintenance_key(&self) -> String {
        match self.cluster_autoscaler {
            Some(true) => format!("{AUTOSCALER_STATUS_PREFIX}/{}.{MAINTENANCE_TAINT}", self.prefix),
            _ => self.key(MAINTENANCE_TAINT),
        }
    }

    /// Whether this is the key of the taint on Nodes in maintenance, in either of its spellings.
    pub fn is_maintenance_key(&self, key: &str) -> bool {
        let parts = key.split_once('/').and_then(|(domain, name)| match domain {
            AUTOSCALER_STATUS_PREFIX => name.rsplit_once('.'),
            _ => Some((domain, name)),
        });
        parts == Some((&self.prefix, MAINTENANCE_TAINT))
    }

    /// The keys of this many of steering's taints, in order. The keys differ, since a Node cannot have two taints with
    /// one key and effect.
    pub fn steering_keys(&self, count: u8) -> impl Iterator<Item = String> {
        (1..=count).map(|number| self.key(&format!("{STEERING_TAINT}{number}")))
    }

    pub fn is_steering_key(&self, key: &str) -> bool {
        key.split_once('/')
            .is_some_and(|(prefix, name)| prefix == self.prefix && name.starts_with(STEERING_TAINT))
    }

    /// The type of the condition that a degraded Node has.
    pub fn condition_type(&self) -> String {
        format!("{}/Degraded", self.prefix)
    }

    /// Whether this is the key of our start-up taint, in either of its spellings.
    pub fn is_gate_key(&self, key: &str) -> bool {
        key.split_once('/').is_some_and(|parts| {
            parts == (&self.prefix, "starting")
                || parts == (AUTOSCALER_STARTUP_PREFIX, &self.prefix)
        })
    }

    /// Whether the key is that of a tier, in which a higher number is better.
    pub(super) fn is_tier_key(&self, key: &str) -> bool {
        let name = key.rsplit('/').next().unwrap_or(key);
        ![label::GROUP, label::HEALTH, label::PROVISIONAL].contains(&name)
            && !name.ends_with("-score")
    }

    pub fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.prefix)
    }

    /// Whether changing this many of the labelled Nodes needs an admin's confirmation. Changing one Node never does.
    pub fn is_mass_change(&self, changing: usize, labelled: usize) -> bool {
        changing > 1 && changing as f64 > self.max_change_share * labelled as f64
    }

    pub(super) fn most_tainted(&self, nodes: usize) -> usize {
        match self.taint_effect {
            _ if !self.taint_degraded => 0,
            // A mere preference costs no capacity, so its share is rounded up.
            TaintEffect::PreferNoSchedule => {
                (self.max_tainted_share * nodes as f64).ceil() as usize
            }
            TaintEffect::NoSchedule => most_out_of_service(self.max_tainted_share, nodes),
        }
    }

    /// A node's labels under their whole keys.
    pub(super) fn keys_for(&self, labels: &Labels) -> BTreeMap<String, String> {
        // Without `provisional`, the labeller could not tell that a Node's labels are borrowed.
        let is_written = |key: &String| {
            key == label::PROVISIONAL || self.only.as_ref().is_none_or(|only| only.contains(key))
        };
        let ours = labels
            .iter()
            .filter(|(key, _)| is_written(key))
            .map(|(key, value)| (self.key(key), value.clone()));
        let tarema = TAREMA_KEYS.iter().filter(|_| self.tarema).filter_map(|(key, metric)| {
            let tier: u8 = labels.get(&label::tier_key(*metric))?.parse().ok()?;
            Some((key.to_string(), tier.checked_sub(1)?.to_string()))
        });
        ours.chain(tarema).collect()
    }
}
