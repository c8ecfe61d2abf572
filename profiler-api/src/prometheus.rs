//! The text of `/metrics`. No label holds a user's or a program's name, so the series are bounded.
//!
//! The prometheus-client crate does not escape the values of labels, which here come from users.

use profiler_analysis::Assessment;
use profiler_core::kubernetes::LabellerReport;
use profiler_core::label::Health;
use profiler_core::slurm::Snapshot;
use profiler_core::status::{NodeStatus, State};
use profiler_core::usage::Utilisation;

use crate::app::Shared;
use crate::errors::causes;
use crate::snapshot::ClusterSnapshot;
use crate::store::RegroupProgress;

/// More than most nodes need, so that a large fleet's text is not copied as it grows.
const BYTES_A_NODE: usize = 2000;

#[derive(Default)]
struct Gauges(String);

impl Gauges {
    fn add<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        keys: [&str; N],
        series: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let mut header =
            Some(format!("# HELP profiler_{name} {help}\n# TYPE profiler_{name} gauge\n"));
        for (values, number) in series {
            self.0.extend(header.take());
            self.0.extend(["profiler_", name, "{"]);
            for (index, (key, value)) in keys.iter().zip(values).enumerate() {
                self.0.extend([if index > 0 { "," } else { "" }, key, "=\""]);
                if value.bytes().any(|byte| b"\\\"\n".contains(&byte)) {
                    self.0 +=
                        &value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
                } else {
                    self.0 += value;
                }
                self.0.push('"');
            }
            let mut digits = zmij::Buffer::new();
            let digits = digits.format(number);
            self.0.extend(["} ", digits.strip_suffix(".0").unwrap_or(digits), "\n"]);
        }
    }

    fn single(&mut self, name: &str, help: &str, value: Option<f64>) {
        self.add(name, help, [], value.map(|value| ([], value)));
    }

    fn nodes(&mut self, nodes: &[NodeStatus]) {
        self.0.reserve(nodes.len() * BYTES_A_NODE);
        let mut each = |name, help, figure: fn(&NodeStatus) -> Option<f64>| {
            self.add(
                name,
                help,
                ["node"],
                nodes.iter().filter_map(|node| Some(([node.name.as_str()], figure(node)?))),
            );
        };
        each("node_up", "Whether its agent reports; absent if it never has.", |node| {
            node.seen_at.map(|_| (node.state != State::Offline).into())
        });
        each("node_degraded", "Whether it has a confirmed finding.", |node| {
            node.health.map(|health| (health == Health::Degraded).into())
        });
        each(
            "node_name_shared",
            "Present while more than one agent reports under its name.",
            |node| node.name_shared.then_some(1.0),
        );
        each("node_drained", "Present while Slurm has it as drained.", |node| {
            node.drained.then_some(1.0)
        });
        each("node_profile_overdue", "Whether it wants a profile.", |node| {
            Some(node.overdue.is_some().into())
        });
        each("node_usable_cores", "The cores that work may use.", |node| node.usable_cores);
        each("node_cpu_ratio", "The share of them in use.", |node| Some(node.cpu_percent? / 100.0));
        each("node_memory_free_bytes", "The memory that is available.", |node| {
            Some(node.memory_free_bytes? as f64)
        });
        each("node_temperature_celsius", "Its hottest sensor.", |node| node.celsius);
        let groups = nodes
            .iter()
            .filter_map(|node| Some(([node.name.as_str(), node.group.as_ref()?.as_str()], 1.0)));
        self.add("node_info", "Its group.", ["node", "group"], groups);
        let scores = nodes.iter().flat_map(|node| {
            node.scores
                .iter()
                .map(|(metric, score)| ([node.name.as_str(), metric.as_str()], *score))
        });
        self.add(
            "node_score",
            "Its latest score, in the metric's unit.",
            ["node", "metric"],
            scores,
        );
        let power = nodes
            .iter()
            .filter_map(|node| Some((node.name.as_str(), node.power.as_ref()?)))
            .flat_map(|(name, power)| {
                [("measured", power.measured_watts), ("estimated", power.estimated_watts)]
                    .map(|(source, watts)| Some(([name, source], watts?)))
            });
        self.add("node_power_watts", "What it draws.", ["node", "source"], power.flatten());
    }

    fn groups(&mut self, assessment: &Assessment, usage: &Utilisation) {
        let groups = || assessment.groups.iter().map(|group| (group.name.as_str(), group));
        self.add(
            "group_nodes",
            "How many nodes it has.",
            ["group"],
            groups().map(|(name, group)| ([name], group.nodes.len() as f64)),
        );
        let tiers = groups().flat_map(|(name, group)| {
            group
                .tiers
                .iter()
                .map(move |(metric, tier)| ([name, metric.as_str()], tier.number().into()))
        });
        self.add("group_tier", "Its tier; 3 is fastest.", ["group", "metric"], tiers);
        let used = usage
            .groups
            .iter()
            .filter_map(|group| Some(([group.name.as_str()], group.utilisation?)));
        self.add("group_utilisation_ratio", "The share of its cores in use.", ["group"], used);
        self.single("utilisation_ratio", "The share of all cores in use.", usage.total.utilisation);
        self.single(
            "weighted_utilisation_ratio",
            "The same, weighted by measured speed.",
            usage.total.weighted_utilisation,
        );
    }

    fn slurm(&mut self, snapshot: &Snapshot) {
        let shares = snapshot.pools().flat_map(|(name, pool)| {
            [("cpu", pool.cpu_utilisation), ("gpu", pool.gpu_utilisation)]
                .map(|(kind, share)| Some(([name, kind], share?)))
        });
        self.add(
            "slurm_utilisation_ratio",
            "Allocated over available.",
            ["partition", "resource"],
            shares.flatten(),
        );
        let nodes = snapshot.pools().flat_map(|(name, pool)| {
            pool.nodes.iter().map(move |(state, count)| ([name, state.as_str()], f64::from(*count)))
        });
        self.add("slurm_nodes", "Nodes by state.", ["partition", "state"], nodes);
        let jobs = snapshot.pools().flat_map(|(name, pool)| {
            pool.jobs.iter().map(move |(state, count)| ([name, state.as_str()], f64::from(*count)))
        });
        self.add("slurm_jobs", "Jobs by state.", ["partition", "state"], jobs);
    }

    fn labeller(&mut self, report: &LabellerReport) {
        self.single(
            "labeller_halted",
            "Whether a mass change waits to be confirmed.",
            Some(report.halted.is_some().into()),
        );
        self.single(
            "labeller_unreachable",
            "Whether Kubernetes cannot be read.",
            Some(report.unreachable.is_some().into()),
        );
        self.single(
            "labeller_pending_nodes",
            "Nodes whose labels differ.",
            report.has_counts().then_some(report.pending_count as f64),
        );
        self.single(
            "labeller_gated_nodes",
            "Nodes that wait at the start-up gate.",
            Some(report.gated.len() as f64),
        );
        self.single(
            "labeller_held_nodes",
            "Nodes that the gate keeps out for being slow.",
            Some(report.held.len() as f64),
        );
        self.single(
            "labeller_failing_nodes",
            "Nodes that could not be changed.",
            Some(report.errors.len() as f64),
        );
    }
}

/// Without its database the server still answers, with what it knows of itself.
pub(crate) async fn render(app: &Shared) -> String {
    let mut gauges = Gauges::default();
    gauges.add(
        "build_info",
        "The server's version.",
        ["version"],
        [([env!("CARGO_PKG_VERSION")], 1.0)],
    );
    gauges.single(
        "ingest_queue_reports",
        "Reports that wait in this server to be committed.",
        Some(app.ingest_queue.waiting() as f64),
    );
    let (write_trouble, read) =
        tokio::join!(app.store.write_trouble(), add_stored(app, &mut gauges));
    if let Err(error) = &read {
        tracing::warn!("/metrics is incomplete: {}", causes(error));
    }
    gauges.single(
        "database_writable",
        "Whether this server can read and write its database.",
        Some((write_trouble.is_none() && read.is_ok()).into()),
    );
    gauges.0
}

async fn add_stored(app: &Shared, gauges: &mut Gauges) -> sqlx::Result<()> {
    let cluster = ClusterSnapshot::recent(app).await?;
    let RegroupProgress { caught_up_at } = app.store.document().await?;
    gauges.single(
        "regrouping_lag_seconds",
        "How long ago the leader last had the groups up to date; ordinarily under 15 s.",
        Some(
            (chrono::Utc::now() - caught_up_at.unwrap_or(app.started_at)).as_seconds_f64().max(0.0),
        ),
    );
    gauges.single(
        "regrouping",
        "Whether changes await the next regrouping.",
        Some(app.store.progress().await?.0.into()),
    );
    if app.config.kubernetes.labels {
        gauges.labeller(&app.store.document().await?);
    }
    gauges.groups(&*app.store.assessment().await?, &cluster.utilisation);
    gauges.single(
        "slurm_stale",
        "Whether Slurm's figures are left out for being old.",
        cluster.has_slurm().then(|| cluster.slurm.stale.into()),
    );
    if let Some(snapshot) = cluster.fresh_slurm() {
        gauges.slurm(snapshot);
    }
    let readings = app.store.latest_readings().await?;
    gauges.add(
        "reading",
        "An outside sensor's latest reading.",
        ["name", "unit"],
        readings.iter().map(|r| ([r.name.as_str(), &r.unit], r.value)),
    );
    let ages = readings.iter().filter_map(|reading| {
        Some(([reading.name.as_str()], reading.taken_at?.timestamp() as f64))
    });
    gauges.add("reading_timestamp_seconds", "When it was taken.", ["name"], ages);
    let webhooks = crate::leader::webhooks::states(app).await?;
    let failing =
        webhooks.iter().map(|webhook| ([webhook.name.as_str()], webhook.error.is_some().into()));
    gauges.add(
        "webhook_failing",
        "Whether its last message has yet to be taken.",
        ["webhook"],
        failing,
    );
    gauges.nodes(&cluster.nodes);
    Ok(())
}
