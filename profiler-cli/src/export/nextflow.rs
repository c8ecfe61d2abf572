//! A Nextflow configuration whose process labels steer tasks on Kubernetes.

use profiler_analysis::scheduling::affinity::{Affinity, Needs};
use profiler_core::api::LabelPage;
use profiler_core::metric::Metric;
use profiler_core::text::join;
use serde_json::Value;

use super::affinity;

const PROCESS_LABELS: [(&str, Metric); 3] = [
    ("cpu_bound", Metric::CpuSingle),
    ("memory_bound", Metric::MemBandwidth),
    ("io_bound", Metric::SeqRead),
];

pub(super) fn config(labels: &LabelPage) -> String {
    let pod = |affinity: &Value, depth| format!("pod = [[affinity: {}]]", groovy(affinity, depth));
    let selectors = PROCESS_LABELS.map(|(label, metric)| {
        format!(
            "    withLabel: {label} {{\n        {}\n    }}",
            pod(&affinity::for_needs(&Needs::fast_at(metric), labels), 2)
        )
    });
    let names = join(PROCESS_LABELS.map(|(label, _)| label), ", ");
    format!(
        "// Give a process one of these labels: {names}.\nprocess {{\n    {}\n{}\n}}",
        pod(&affinity::to_json(&Affinity::healthy(), &labels.prefix), 1),
        selectors.join("\n")
    )
}

/// The value as a Groovy literal. Its text is keys and values of labels, which hold no quotes.
pub(crate) fn groovy(value: &Value, depth: usize) -> String {
    let items: Vec<String> = match value {
        Value::Object(map) => {
            map.iter().map(|(key, value)| format!("{key}: {}", groovy(value, depth + 1))).collect()
        }
        Value::Array(list) => list.iter().map(|value| groovy(value, depth + 1)).collect(),
        Value::String(text) => return format!("'{text}'"),
        other => return other.to_string(),
    };
    let (line, indent) = (items.join(", "), "    ".repeat(depth));
    if line.len() < 90 {
        format!("[{line}]")
    } else {
        format!("[\n{indent}    {}\n{indent}]", items.join(&format!(",\n{indent}    ")))
    }
}
