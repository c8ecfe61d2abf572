//! The labels, and the state of the Kubernetes labeller.

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::api::{LabelPage, Pruned};
use profiler_core::kubernetes::{
    Gate, LabellerReport, NodePatch, PauseCause, SharedChange, Steering,
};
use profiler_core::label::{self, GROUP, HEALTH, PROVISIONAL};
use profiler_core::metric::Metric;
use profiler_core::table::Table;
use profiler_core::text::{count, join, percent, printable, shortened};

use super::{NO_NODES, minute, names};
use crate::output::{or_dash, paragraphs};

/// The longest host list to show in a table, in characters.
const LONGEST_LIST: usize = 60;

pub(crate) fn list(page: &LabelPage) -> String {
    // Each metric has a `-score` label, whether it is built in or the site's own.
    let all_keys = page.nodes.iter().flat_map(|node| node.labels.keys());
    let metrics: BTreeSet<Metric> =
        all_keys.filter_map(|key| Metric::named(key.strip_suffix("-score")?).ok()).collect();
    let keys: Vec<String> = [GROUP.into(), HEALTH.into()]
        .into_iter()
        .chain(
            page.nodes
                .iter()
                .any(|node| node.labels.contains_key(PROVISIONAL))
                .then(|| PROVISIONAL.into()),
        )
        .chain(metrics.into_iter().map(label::tier_key))
        .collect();
    let (nodes, left_out) =
        super::without_many_retired(&page.nodes, "retired or have no labels yet", |node| {
            node.labels.is_empty()
        });
    let rows = nodes.iter().map(|node| {
        [node.name.to_string()]
            .into_iter()
            .chain(keys.iter().map(|key| or_dash(node.labels.get(key))))
    });
    let table =
        Table::with_header(["NODE"].into_iter().chain(keys.iter().map(String::as_str))).rows(rows);
    let note = format!(
        "Each key begins with {}/. `profiler node NAME` has the -score labels too.",
        page.prefix
    );
    let only = page
        .only
        .as_ref()
        .map(|only| format!("Only these are written to Kubernetes: {}.", join(only, ", ")));
    let fleet = if page.nodes.is_empty() {
        NO_NODES.into()
    } else {
        paragraphs([table, note, only.unwrap_or_default(), left_out.unwrap_or_default()])
    };
    let off = || {
        "Kubernetes is not labelled: the server runs without --kube-labels, or its chart has labels.mode=none.".into()
    };
    paragraphs([fleet, page.kubernetes.as_ref().map_or_else(off, labeller)])
}

fn labeller(report: &LabellerReport) -> String {
    let pause = report.paused.as_ref().map(|pause| {
        let effect = if pause.cause == PauseCause::OtherCluster {
            "moves the database"
        } else {
            "resumes it"
        };
        printable(&format!("{} `profiler labels confirm {}` {effect}.", pause.message, pause.plan))
    });
    let checked = match (report.checked_at, &report.unreachable) {
        (None, None) => return pause.unwrap_or_else(|| "Kubernetes has not been read yet.".into()),
        (checked, Some(reason)) => {
            let last = checked
                .map(|time| format!(" It last answered at {}.", minute(time)))
                .unwrap_or_default();
            return printable(&format!(
                "Kubernetes cannot be reached, so its labels are unknown: {reason}.{last}"
            ));
        }
        (Some(checked), None) => checked,
    };
    let listed = |what: &str, all: String| (!all.is_empty()).then(|| format!("{what}: {all}"));
    let lines = [
        Some(format!("Kubernetes at {}: {} up to date, {} pending.", minute(checked), count(report.labelled, "Node"), report.pending_count)),
        report.dry_run.then(|| "This is a dry run: no label or taint is written until the server runs with --kube-labels in place of --kube-dry-run. With the Helm chart, set labels.mode=write.".into()),
        pause,
        report.halted.as_ref().map(|halt| {
            format!("HALTED: {} of {} labelled Nodes would change. `profiler labels confirm {}` goes ahead.", halt.changing, halt.labelled, halt.plan)
        }),
        listed("Waiting at the start-up gate", names(&report.gated)),
        listed("Nodes with no profile", names(&report.unprofiled)),
        listed("Profiled nodes that match no Node", names(&report.unmatched)),
    ];
    let ambiguous = report.ambiguous.iter().map(|a| {
        format!("Ambiguous, so left alone: {} could be {}", a.node, join(&a.candidates, " or "))
    });
    let held = report
        .held
        .iter()
        .map(|(node, reason)| format!("Held at the start-up gate: {node}, whose {reason}"));
    let spared = report.spared.iter().map(|(node, reason)| format!("Spared: {node}: {reason}"));
    let lines = join(
        lines
            .into_iter()
            .flatten()
            .chain(held)
            .chain(spared)
            .chain(ambiguous)
            .map(|line| printable(&line)),
        "\n",
    );
    let steering = report.steering.as_ref().map(steering).unwrap_or_default();
    paragraphs([lines, errors(&report.errors), pending(&report.pending_by_group), steering])
}

fn steering(steering: &Steering) -> String {
    let state = match (&steering.obstacle, steering.is_on) {
        (Some(obstacle), _) => {
            format!("Steering cannot be on. {} Pods would then", printable(obstacle))
        }
        (None, true) => "Steering is on. Pods".into(),
        (None, false) => {
            "Steering is off. With labels.steer, and labels being written, Pods would".into()
        }
    };
    let rows = steering.steps.iter().map(|step| {
        let speed = or_dash(step.speed.map(|speed| format!("{speed:.2}")));
        [step.taints.to_string(), step.nodes.to_string(), speed, join(&step.kinds, ", ")]
    });
    let gains = (steering.forecast.iter())
        .map(|at| format!("{} at {} load", percent(at.gain), percent(at.load)));
    let gains = Some(join(gains, ", ")).filter(|gains| !gains.is_empty());
    paragraphs([
        format!("{state} fill the Nodes in this order:"),
        Table::with_header([">TAINTS", ">NODES", ">SPEED", "GROUPS"]).rows(rows),
        gains.map(|gains| format!("SPEED is that of one CPU, over the cluster's mean. The gain in speed over blind placement is up to {gains}.")).unwrap_or_default(),
    ])
}

fn errors(errors: &BTreeMap<String, String>) -> String {
    join(errors.iter().map(|(node, error)| printable(&format!("Error on {node}: {error}"))), "\n")
}

/// `was` has the present values of the labels, where they are known.
fn change(patch: &NodePatch, was: &BTreeMap<String, String>) -> String {
    let labels = patch.labels.iter().map(|(whole, value)| {
        let key = whole.rsplit('/').next().unwrap_or(whole);
        let change =
            value.as_ref().map_or_else(|| format!("-{key}"), |value| format!("{key}={value}"));
        was.get(whole).map_or(change.clone(), |was| format!("{change} (was {was})"))
    });
    let taint = patch.taint.map(|add| if add { "+taint" } else { "-taint" }.into());
    let gate = patch.gate.map(|gate| if gate == Gate::Held { "hold" } else { "release" }.into());
    let maintenance =
        patch.maintenance.map(|add| if add { "+maintenance" } else { "-maintenance" }.into());
    let steer = patch.steer.map(|taints| format!("steer={taints}"));
    join(labels.chain(taint).chain(maintenance).chain(gate).chain(steer), " ")
}

fn pending(changes: &[SharedChange]) -> String {
    let row = |shared: &SharedChange| {
        [
            or_dash(shared.group.as_ref()),
            shortened(&shared.nodes, LONGEST_LIST),
            shared.count.to_string(),
            change(&shared.patch, &shared.was),
        ]
    };
    if changes.is_empty() {
        return String::new();
    }
    Table::with_header(["GROUP", "NODES", ">COUNT", "PENDING"]).rows(changes.iter().map(row))
}

pub(crate) fn pruned(pruned: &Pruned) -> String {
    let nodes = count(pruned.nodes.len().saturating_sub(pruned.errors.len()), "Node");
    let summary = match pruned.dry_run {
        true => format!("Would remove our labels from {nodes}."),
        false => format!(
            "Removed our labels from {nodes}. Labelling is paused until `profiler labels confirm`."
        ),
    };
    let rows =
        pruned.nodes.iter().map(|patch| [patch.node.clone(), change(patch, &BTreeMap::new())]);
    let removed =
        (!pruned.nodes.is_empty()).then(|| Table::with_header(["NODE", "REMOVED"]).rows(rows));
    paragraphs([removed.unwrap_or_default(), errors(&pruned.errors), summary])
}
