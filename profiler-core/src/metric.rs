//! The metric catalogue: columns, labels, exports and charts all derive from it.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// The part of a node that a metric measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Cpu,
    Memory,
    Disk,
}

/// Which direction is the better one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
}

/// A metric's entry in the catalogue.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct MetricSpec {
    pub name: &'static str,
    pub title: &'static str,
    pub unit: &'static str,
    pub part: Part,
    pub better: Better,
    /// How far healthy machines of one kind ordinarily differ, as a fraction.
    pub noise: f64,
}

macro_rules! catalogue {
    ($($variant:ident $name:literal $title:literal $unit:literal $part:ident $better:ident $noise:literal;)*) => {
        /// Something that a benchmark measures.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Metric {
            $($variant,)*
        }

        impl Metric {
            pub const COUNT: usize = [$($name),*].len();
            pub const ALL: [Self; Self::COUNT] = [$(Self::$variant),*];

            pub const fn spec(self) -> MetricSpec {
                match self {
                    $(Self::$variant => MetricSpec {
                        name: $name,
                        title: $title,
                        unit: $unit,
                        part: Part::$part,
                        better: Better::$better,
                        noise: $noise,
                    },)*
                }
            }
        }
    };
}

catalogue! {
    CpuSingle    "cpu_single"    "CPU, one thread"  "operations/s" Cpu    Higher 0.04;
    CpuMulti     "cpu_multi"     "CPU, all threads" "operations/s" Cpu    Higher 0.04;
    CpuFlops     "cpu_flops"     "Floating point"   "GFLOP/s"      Cpu    Higher 0.06;
    MemBandwidth "mem_bandwidth" "Memory bandwidth" "MB/s"         Memory Higher 0.15;
    MemLatency   "mem_latency"   "Memory latency"   "ns"           Memory Lower  0.15;
    SeqRead      "seq_read"      "Sequential read"  "MB/s"         Disk   Higher 0.40;
    SeqWrite     "seq_write"     "Sequential write" "MB/s"         Disk   Higher 0.40;
    RandRead     "rand_read"     "Random read"      "IOPS"         Disk   Higher 0.40;
    RandWrite    "rand_write"    "Random write"     "IOPS"         Disk   Higher 0.40;
}

impl Metric {
    pub const fn name(self) -> &'static str {
        self.spec().name
    }

    pub const fn unit(self) -> &'static str {
        self.spec().unit
    }

    /// A score on the scale where scores are compared: a difference is a ratio, and more is faster.
    pub fn speed(self, score: f64) -> f64 {
        self.sign() * score.ln()
    }

    /// The inverse of [`Metric::speed`].
    pub fn score(self, speed: f64) -> f64 {
        (self.sign() * speed).exp()
    }

    /// A score with its unit, for people.
    pub fn display(self, score: f64) -> String {
        format!("{} {}", crate::text::number(score), self.unit())
    }

    fn sign(self) -> f64 {
        match self.spec().better {
            Better::Higher => 1.0,
            Better::Lower => -1.0,
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a metric; the metrics are {all}", all = Metric::ALL.map(Metric::name).join(", "))]
pub struct UnknownMetric(String);

impl FromStr for Metric {
    type Err = UnknownMetric;

    /// Takes a metric's name, or its label's spelling with hyphens.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.replace('-', "_");
        Self::ALL.into_iter().find(|m| m.name() == name).ok_or_else(|| UnknownMetric(text.into()))
    }
}

/// Reads a map by metric, passing over metrics that a later release added.
pub(crate) fn known<'de, D, T>(deserializer: D) -> Result<BTreeMap<Metric, T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    let all = BTreeMap::<String, T>::deserialize(deserializer)?;
    Ok(all.into_iter().filter_map(|(name, value)| Some((name.parse().ok()?, value))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wire_uses_the_catalogues_names() {
        for metric in Metric::ALL {
            assert_eq!(serde_json::to_value(metric).unwrap(), metric.name());
            assert_eq!(metric.name().parse::<Metric>().unwrap(), metric);
        }
    }

    #[test]
    fn a_lower_latency_is_a_higher_speed() {
        let latency = Metric::MemLatency;
        assert!(latency.speed(80.0) > latency.speed(120.0));
        assert!((latency.score(latency.speed(80.0)) - 80.0).abs() < 1e-9);
    }
}
