//! What an operator can change about grouping and findings: the `[grouping]` table.

use std::collections::BTreeMap;

use profiler_core::metric::{Catalogue, Metric, MetricSpec, Part};
use profiler_core::name::{GroupName, NodeName};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The metrics that decide the groups; if empty, all but the network's. The others still get tiers and findings.
    pub metrics: Vec<Metric>,
    pub weights: BTreeMap<Metric, f64>,
    /// Replaces the catalogue's ordinary noise, as a fraction.
    pub noise: BTreeMap<Metric, f64>,
    /// A fixed number of groups.
    pub k: Option<usize>,
    pub quality: Quality,
    /// How many runs in a row confirm a drop or a gain.
    pub confirm_runs: usize,
    /// Group on this suite, however few nodes have it.
    pub suite: Option<String>,
    /// Declared names move no node, so an assessment does not keep them among its settings.
    #[serde(skip_serializing)]
    pub names: BTreeMap<GroupName, Example>,
    /// The `[metrics]` table, which stands beside `[grouping]` in the file.
    #[serde(skip)]
    pub catalogue: Catalogue,
}

/// The nodes whose group is to have a name.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Example {
    InstanceType(String),
    /// Any part of the model's name. Letter case and spacing make no difference.
    CpuModel(String),
    Node(NodeName),
}

/// How the best of several values of k is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quality {
    #[default]
    Silhouette,
    CalinskiHarabasz,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            metrics: Vec::new(),
            weights: BTreeMap::new(),
            noise: BTreeMap::new(),
            k: None,
            quality: Quality::default(),
            confirm_runs: 3,
            suite: None,
            names: BTreeMap::new(),
            catalogue: Catalogue::default(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("grouping.{0}")]
pub struct InvalidSettings(String);

impl Settings {
    pub fn validate(&self) -> Result<(), InvalidSettings> {
        let fail = |message: String| Err(InvalidSettings(message));
        let named = self.metrics.iter().map(|metric| ("metrics", metric));
        let weighted = self.weights.keys().map(|metric| ("weights", metric));
        for (key, metric) in named.chain(weighted).chain(self.noise.keys().map(|m| ("noise", m))) {
            self.catalogue
                .find(metric.as_str())
                .map(drop)
                .or_else(|why| fail(format!("{key}: {why}")))?;
        }
        if let Some((metric, _)) = self.weights.iter().find(|(_, w)| !(0.0..=100.0).contains(*w)) {
            return fail(format!("weights.{metric} must be from 0 to 100"));
        }
        if let Some((metric, _)) = self.noise.iter().find(|(_, n)| !(0.001..=2.0).contains(*n)) {
            return fail(format!("noise.{metric} must be a fraction from 0.001 to 2: 4% is 0.04"));
        }
        if self.catalogue.metrics().all(|metric| self.weight(metric) == 0.0) {
            return fail("weights leave no metric to group by".into());
        }
        if self.k.is_some_and(|k| !(1..=1000).contains(&k)) {
            return fail("k must be from 1 to 1000".into());
        }
        if !(2..=20).contains(&self.confirm_runs) {
            return fail("confirm_runs must be from 2 to 20".into());
        }
        let is_blank = |example: &Example| matches!(example, Example::CpuModel(text) | Example::InstanceType(text) if text.trim().is_empty());
        if let Some((name, _)) = self.names.iter().find(|(_, example)| is_blank(example)) {
            return fail(format!("names.{name} must not be empty"));
        }
        Ok(())
    }

    pub(crate) fn spec(&self, metric: Metric) -> MetricSpec {
        self.catalogue.spec(metric)
    }

    /// A metric's ordinary noise, as a fraction.
    pub(crate) fn noise_fraction(&self, metric: Metric) -> f64 {
        self.noise.get(&metric).copied().unwrap_or(self.spec(metric).noise)
    }

    /// A metric's ordinary noise on the scale of [`MetricSpec::speed`].
    pub(crate) fn noise(&self, metric: Metric) -> f64 {
        self.noise_fraction(metric).ln_1p()
    }

    /// Whether this is a metric of the network that has not been asked to decide groups.
    pub(crate) fn ignores_in_groups(&self, metric: Metric) -> bool {
        metric.part() == Part::Network && self.weight(metric) == 0.0
    }

    pub(crate) fn weight(&self, metric: Metric) -> f64 {
        // A link's speed depends on the partner and on others' traffic, so it counts only on request.
        let by_default = metric.part() != Part::Network || self.weights.contains_key(&metric);
        let used =
            if self.metrics.is_empty() { by_default } else { self.metrics.contains(&metric) };
        if used { self.weights.get(&metric).copied().unwrap_or(1.0) } else { 0.0 }
    }
}

/// Stores the settings together with their catalogue, which the `[grouping]` table leaves out.
pub(crate) mod with_catalogue {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Settings;

    pub(crate) fn serialize<S: Serializer>(settings: &Settings, to: S) -> Result<S::Ok, S::Error> {
        (settings, &settings.catalogue).serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Settings, D::Error> {
        let (settings, catalogue): (Settings, _) = Deserialize::deserialize(from)?;
        Ok(Settings { catalogue, ..settings })
    }
}
