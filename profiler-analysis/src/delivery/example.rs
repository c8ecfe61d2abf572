//! Writes the specification that a known good node, and any like it, would pass.

use profiler_core::inventory::Inventory;
use profiler_core::node::Node;
use profiler_core::text::{join, printable, significant};

use super::parts::{KEYS, Reading, Unit, module_bytes};
use crate::Settings;
use crate::history::{BAND, nominal_gib};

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
                .filter(|size| unit.least(*size) <= amount);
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

/// It is `None` if the node has no reliable score.
pub fn specification_of(
    node: &Node,
    inventory: Option<&Inventory>,
    settings: &Settings,
) -> Option<String> {
    let reliable = node
        .scores
        .iter()
        .filter(|(metric, score)| settings.catalogue.has(**metric) && !score.is_unreliable());
    let bounds = reliable.map(|(&metric, score)| {
        let spec = settings.spec(metric);
        let worst =
            spec.speed(score.normal).min(spec.speed(score.value)) - BAND * settings.noise(metric);
        format!(
            "{metric} = {:?}   # it scores {}; this allows {} less speed",
            significant(spec.score(worst), 3),
            printable(&spec.display(score.normal)),
            profiler_core::text::percent(1.0 - (worst - spec.speed(score.normal)).exp()),
        )
        .replace(".0   #", "   #")
    });
    let bounds = Some(join(bounds, "\n")).filter(|text| !text.is_empty())?;
    // The kernel is the site's choice, and not part of what was bought.
    let keys = KEYS.into_iter().filter(|(key, _)| *key != "kernel");
    let parts = keys.filter_map(|(key, reading)| {
        Some(format!("{key} = {}\n", value(key, reading, inventory?)?))
    });
    Some(format!(
        "# Written from {}. Remove any line that should not count.\n{}\n# Each bound allows for the noise of one run on a shared machine. Tighten them for steady hardware.\n[scores]\n{bounds}\n",
        node.name,
        parts.collect::<String>(),
    ))
}
