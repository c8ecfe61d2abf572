//! Writes the specification that a known good node, and any like it, would pass.

use std::time::Duration;

use profiler_core::Time;
use profiler_core::inventory::Inventory;
use profiler_core::metric::Metric;
use profiler_core::text::{count, join, percent, printable, significant};

use super::Evidence;
use super::parts::{KEYS, Reading, Unit, least_memory, module_bytes};
use super::runs::Runs;
use crate::Settings;
use crate::history::{FEWEST_RUNS_FOR_A_MEDIAN, nominal_gib};
use crate::slowness::SMALLEST_GAP;

const GIB: f64 = (1u64 << 30) as f64;

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn value(key: &str, reading: Reading, inventory: &Inventory) -> Option<String> {
    let (unit, amount) = match reading {
        Reading::Texts(read) => {
            let texts = read(inventory)?;
            let first = texts.first().filter(|first| first.contains(char::is_alphanumeric))?;
            return texts.iter().all(|text| text == first).then(|| quoted(first));
        }
        Reading::Amount(unit, read) => (unit, read(inventory).filter(|amount| *amount > 0.0)?),
    };
    Some(match unit {
        Unit::Count | Unit::Transfers => amount.to_string(),
        Unit::Memory => {
            let fitted = module_bytes(inventory).filter(|_| key == "memory");
            let sold_as = Some(fitted.unwrap_or(nominal_gib(amount as u64) * GIB))
                .filter(|&size| unit.least(size) <= amount)
                .filter(|&size| key != "memory" || least_memory(inventory, size) <= amount);
            let size = sold_as.unwrap_or(amount).min(fitted.unwrap_or(f64::MAX));
            quoted(&if size >= GIB {
                format!("{}G", (size / GIB).floor())
            } else {
                format!("{}M", (size / GIB * 1024.0).floor())
            })
        }
        Unit::Disk | Unit::Link => quoted(&unit.display(amount)),
    })
}

/// A bound lies this many standard deviations below the worst run, which is itself about one below the mean.
const DEVIATIONS_BELOW_WORST: f64 = 2.0;

/// The standard deviation of one run's speed. With too few runs, the spread within one run is used instead.
fn deviation(metric: Metric, runs: &Runs, settings: &Settings) -> f64 {
    let spec = settings.spec(metric);
    let speeds = Vec::from_iter(runs.scores(metric).into_iter().map(|score| spec.speed(score)));
    if speeds.len() < FEWEST_RUNS_FOR_A_MEDIAN {
        let usual = settings.noise(metric) / 2.0;
        return runs.spread(metric).map_or(usual, |spread| spread.min(usual));
    }
    let mean = speeds.iter().sum::<f64>() / speeds.len() as f64;
    let squares: f64 = speeds.iter().map(|speed| (speed - mean).powi(2)).sum();
    (squares / (speeds.len() - 1) as f64).sqrt()
}

/// A specification that the node passes, or `None` if the node has no reliable score.
pub fn specification_of(
    Evidence { node, inventory, profiles, .. }: Evidence,
    settings: &Settings,
    max_age: Duration,
    now: Time,
) -> Option<String> {
    let runs = Runs::of(node, profiles, max_age, now);
    let reliable = node
        .scores
        .iter()
        .filter(|(metric, score)| settings.catalogue.has(**metric) && !score.is_unreliable());
    let bounds = reliable.map(|(&metric, score)| {
        let spec = settings.spec(metric);
        let worst = runs.worst(metric, spec.better, score.value);
        let margin = SMALLEST_GAP.max(DEVIATIONS_BELOW_WORST * deviation(metric, &runs, settings));
        let bound = significant(spec.score(spec.speed(worst) - margin), 3);
        format!(
            "{metric} = {bound}   # the worst of {} is {}; this allows {} less speed",
            count(runs.scores(metric).len().max(1), "run"),
            printable(&spec.display(worst)),
            percent(-(spec.speed(bound) - spec.speed(worst)).exp_m1()),
        )
    });
    let bounds = Some(join(bounds, "\n")).filter(|text| !text.is_empty())?;
    // The kernel is the site's choice, and not part of what was bought.
    let keys = KEYS.into_iter().filter(|(key, _)| *key != "kernel");
    let parts = keys.filter_map(|(key, reading)| {
        Some(format!("{key} = {}\n", value(key, reading, inventory?)?))
    });
    Some(format!(
        "# Written from {}. Remove any line that should not count.\n{}\n# Each bound allows for the noise that this node has shown, which takes three runs to measure well.\n[scores]\n{bounds}\n",
        node.name,
        parts.collect::<String>(),
    ))
}
