//! What is measured: the built-in metrics, and any others by name.

mod catalogue;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

pub use catalogue::{Catalogue, MAX_SITE_METRICS};

const MAX_NAME_BYTES: usize = 40;

/// The part of a node that a metric measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Cpu,
    Memory,
    Disk,
    Gpu,
    Network,
    /// Whatever a site's own benchmark measures.
    #[serde(other)]
    Site,
}

/// Which direction is the better one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
}

/// A metric's entry in the catalogue.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct MetricSpec {
    pub name: &'static str,
    pub title: &'static str,
    pub unit: &'static str,
    pub part: Part,
    pub better: Better,
    /// How far healthy machines of one kind ordinarily differ, as a fraction.
    pub noise: f64,
}

impl MetricSpec {
    /// What is assumed of a metric until a site declares otherwise.
    const UNDECLARED: Self = Self {
        name: "",
        title: "",
        unit: "",
        part: Part::Site,
        better: Better::Higher,
        noise: 0.05,
    };

    /// A score on the scale where scores are compared: a difference is a ratio, and more is faster.
    pub fn speed(&self, score: f64) -> f64 {
        self.sign() * score.ln()
    }

    /// The inverse of [`MetricSpec::speed`].
    pub fn score(&self, speed: f64) -> f64 {
        (self.sign() * speed).exp()
    }

    /// A score with its unit, for people.
    pub fn display(&self, score: f64) -> String {
        format!("{} {}", crate::text::number(score), self.unit).trim_end().into()
    }

    fn sign(&self) -> f64 {
        match self.better {
            Better::Higher => 1.0,
            Better::Lower => -1.0,
        }
    }
}

/// The name of a metric that is not built in, padded with zeros. It is held inline, so that a
/// [`Metric`] is `Copy` and the names that nodes send take no memory once their reports are gone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteName([u8; MAX_NAME_BYTES]);

impl SiteName {
    fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }
}

impl fmt::Debug for SiteName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

macro_rules! built_in {
    ($($variant:ident $name:literal $title:literal $unit:literal $part:ident $better:ident $noise:literal;)*) => {
        /// Something that a benchmark measures. A [`Catalogue`] has its unit, direction and noise.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Metric {
            $($variant,)*
            /// A site's own metric, or one that a later release added.
            Site(SiteName),
        }

        impl Metric {
            pub const COUNT: usize = [$($name),*].len();
            /// The built-in metrics.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$variant),*];

            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Site(name) => name.as_str(),
                }
            }

            fn built_in_named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            const fn built_in_spec(self) -> Option<MetricSpec> {
                match self {
                    $(Self::$variant => Some(MetricSpec {
                        name: $name,
                        title: $title,
                        unit: $unit,
                        part: Part::$part,
                        better: Better::$better,
                        noise: $noise,
                    }),)*
                    Self::Site(_) => None,
                }
            }
        }
    };
}

built_in! {
    CpuSingle    "cpu_single"    "CPU, one thread"  "operations/s" Cpu    Higher 0.04;
    CpuMulti     "cpu_multi"     "CPU, all threads" "operations/s" Cpu    Higher 0.04;
    CpuFlops     "cpu_flops"     "Floating point"   "GFLOP/s"      Cpu    Higher 0.06;
    MemBandwidth "mem_bandwidth" "Memory bandwidth" "MB/s"         Memory Higher 0.15;
    MemLatency   "mem_latency"   "Memory latency"   "ns"           Memory Lower  0.15;
    SeqRead      "seq_read"      "Sequential read"  "MB/s"         Disk   Higher 0.40;
    SeqWrite     "seq_write"     "Sequential write" "MB/s"         Disk   Higher 0.40;
    RandRead     "rand_read"     "Random read"      "IOPS"         Disk   Higher 0.40;
    RandWrite    "rand_write"    "Random write"     "IOPS"         Disk   Higher 0.40;

    GpuFp32         "gpu_fp32"          "GPU, single precision" "GFLOP/s" Gpu     Higher 0.05;
    GpuFp64         "gpu_fp64"          "GPU, double precision" "GFLOP/s" Gpu     Higher 0.05;
    GpuMemBandwidth "gpu_mem_bandwidth" "GPU memory bandwidth"  "MB/s"    Gpu     Higher 0.05;
    GpuTransfer     "gpu_transfer"      "Transfer to the GPU"   "MB/s"    Gpu     Higher 0.15;
    NetBandwidth    "net_bandwidth"     "Network bandwidth"     "MB/s"    Network Higher 0.10;
    NetLatency      "net_latency"       "Network round trip"    "µs"      Network Lower  0.80;
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a valid name for a metric: use up to {MAX_NAME_BYTES} letters, digits and '_', \
     beginning with a letter and not ending with '_'"
)]
pub struct InvalidMetricName(String);

impl Metric {
    /// The metric of this name, built in or not. Letter case is ignored, and `-` stands for `_`.
    pub fn named(text: &str) -> Result<Self, InvalidMetricName> {
        if let Some(metric) = Self::built_in_named(text) {
            return Ok(metric);
        }
        let is_valid = text.len() <= MAX_NAME_BYTES
            && text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.ends_with(|c: char| c.is_ascii_alphanumeric())
            && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c));
        if !is_valid {
            return Err(InvalidMetricName(text.chars().take(80).collect()));
        }
        let mut name = SiteName([0; MAX_NAME_BYTES]);
        for (place, byte) in name.0.iter_mut().zip(text.bytes()) {
            *place = if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
        }
        Ok(Self::built_in_named(name.as_str()).unwrap_or(Self::Site(name)))
    }

    pub const fn is_built_in(self) -> bool {
        self.built_in_spec().is_some()
    }

    /// Whether every node has this metric, as it has those of the CPU, the memory and the disk.
    pub fn is_basic(self) -> bool {
        matches!(self.part(), Part::Cpu | Part::Memory | Part::Disk)
    }

    /// Whether the metric is measured on all the CPUs together, so that a job gets the share of the CPUs that it has.
    pub fn is_shared_by_cpus(self) -> bool {
        matches!(self, Self::CpuMulti | Self::CpuFlops | Self::MemBandwidth)
    }

    pub fn part(self) -> Part {
        self.built_in_spec().map_or(Part::Site, |spec| spec.part)
    }
}

/// Shortcuts for the built-in metrics. They know nothing of what a site has declared, so code that
/// may meet a site's metric asks a [`Catalogue`].
impl Metric {
    pub fn spec(self) -> MetricSpec {
        self.built_in_spec().unwrap_or_else(|| {
            let name = intern(self.as_str());
            MetricSpec { name, title: name, ..MetricSpec::UNDECLARED }
        })
    }

    pub fn name(self) -> &'static str {
        self.spec().name
    }

    pub fn unit(self) -> &'static str {
        Catalogue::default().spec(self).unit
    }
}

/// A copy of `text` that lasts as long as the process. Each distinct text is copied once.
fn intern(text: &str) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = texts.get(text).copied().unwrap_or_else(|| String::from(text).leak());
    texts.insert(kept);
    kept
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{name:?} is not a metric; the metrics are {known}")]
pub struct UnknownMetric {
    name: String,
    known: String,
}

impl FromStr for Metric {
    type Err = UnknownMetric;

    /// Takes a built-in metric's name, or its label's spelling with hyphens.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Catalogue::default().find(text)
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Metric {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// Borrows the text where it can, since a large fleet has a million scores.
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        Self::named(&Name::deserialize(deserializer)?.0).map_err(serde::de::Error::custom)
    }
}

impl ToSchema for Metric {}

impl utoipa::PartialSchema for Metric {
    fn schema() -> RefOr<Schema> {
        let names = ObjectBuilder::new().schema_type(Type::String);
        names
            .description(Some("Something that a benchmark measures."))
            .enum_values(Some(Self::ALL.map(Self::name)))
            .into()
    }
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
    fn any_plain_name_is_a_metric_and_sorts_after_the_built_in_ones() {
        let site = Metric::named("Abc-2").unwrap();
        assert_eq!(
            (site.as_str(), site.name(), site > Metric::RandWrite),
            ("abc_2", "abc_2", true)
        );
        assert_eq!(Metric::named("cpu-single").unwrap(), Metric::CpuSingle);
        assert!("abc_2".parse::<Metric>().is_err());
        for bad in ["", "2x", "a b", "x_", "é", &"x".repeat(41)] {
            assert!(Metric::named(bad).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_lower_latency_is_a_higher_speed() {
        let latency = Metric::MemLatency;
        assert!(latency.spec().speed(80.0) > latency.spec().speed(120.0));
        assert!((latency.spec().score(latency.spec().speed(80.0)) - 80.0).abs() < 1e-9);
    }
}
