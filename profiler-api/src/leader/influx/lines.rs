//! The figures as InfluxDB's line protocol.

use std::fmt::{Display, Write};

use profiler_core::Time;
use profiler_core::reading::Reading;
use profiler_core::text::printable;
use profiler_core::usage::Use;

use crate::views::snapshot::ClusterSnapshot;

struct Lines {
    text: String,
    time: Time,
}

impl Lines {
    /// Adds a point, unless its value is unknown. An empty tag is left out.
    fn add(&mut self, measurement: &str, tags: &[(&str, &str)], value: Option<impl Display>) {
        let Some(value) = value else { return };
        self.text.push_str(measurement);
        for (key, text) in tags.iter().filter(|(_, text)| !text.is_empty()) {
            // The line protocol cannot escape a backslash in every position, so it becomes a slash.
            let escaped = printable(text)
                .replace('\\', "/")
                .replace(',', "\\,")
                .replace('=', "\\=")
                .replace(' ', "\\ ");
            write!(self.text, ",{key}={escaped}").ok();
        }
        writeln!(self.text, " value={value} {}", self.time.timestamp_millis()).ok();
    }

    fn usage(&mut self, key: &str, usage: &Use) {
        let tags = [(key, usage.name.as_str())];
        self.add("cpu_used", &tags, usage.utilisation);
        self.add("cpu_used_weighted", &tags, usage.weighted_utilisation);
        for (source, share) in [
            ("measured", usage.measured_share),
            ("estimated", usage.measured_share.map(|share| 1.0 - share)),
        ] {
            self.add(
                "power",
                &[tags[0], ("source", source)],
                usage
                    .watts
                    .zip(share)
                    .map(|(watts, share)| watts * share)
                    .filter(|watts| *watts > 0.0),
            );
        }
    }
}

pub(super) fn of<'a>(
    cluster: &ClusterSnapshot,
    readings: impl Iterator<Item = &'a Reading>,
) -> String {
    let (mut lines, usage) =
        (Lines { text: String::new(), time: cluster.now }, &cluster.utilisation);
    for (name, pool) in cluster.fresh_slurm().iter().flat_map(|snapshot| snapshot.pools()) {
        lines.add("utilization", &[("partition", name)], pool.cpu_utilisation);
        lines.add("gpu_utilization", &[("partition", name)], pool.gpu_utilisation);
        for (measurement, counts) in [("nodes", &pool.nodes), ("jobs", &pool.jobs)] {
            counts.iter().for_each(|(state, count)| {
                lines.add(
                    measurement,
                    &[("partition", name), ("state", state)],
                    Some(format!("{count}i")),
                )
            });
        }
    }
    usage
        .partitions
        .iter()
        .chain([&usage.total])
        .for_each(|partition| lines.usage("partition", partition));
    usage.groups.iter().for_each(|group| lines.usage("group", group));
    for reading in readings {
        lines.time = reading.taken_at.unwrap_or(cluster.now);
        lines.add(
            "reading",
            &[("name", &reading.name), ("unit", &reading.unit)],
            Some(reading.value),
        );
    }
    lines.text
}
