//! The text of `/metrics`. No label holds a user's or a program's name, so the series are bounded.

mod gauges;
mod nodes;

use profiler_analysis::Assessment;
use profiler_core::kubernetes::LabellerReport;
use profiler_core::slurm::Snapshot;
use profiler_core::usage::Utilisation;

use crate::app::Shared;
use crate::errors::causes;
use crate::store::RegroupProgress;
use crate::views::deliveries;
use crate::views::schedulers::Schedulers;
use crate::views::snapshot::has_collector;
use gauges::Gauges;

impl Gauges {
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
            "Whether the labeller has stopped, or holds back a mass change, until an admin confirms.",
            Some(report.needs_an_admin().into()),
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

/// The text of `/metrics`. Without its database, the server still gives the gauges about itself.
pub(super) async fn render(app: &Shared) -> String {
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
    let cluster = app.cluster().await?;
    let RegroupProgress { caught_up_at } = app.store.document().await?;
    gauges.single(
        "regrouping_lag_seconds",
        "How long ago the leader last had the groups up to date; ordinarily under 30 s.",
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
    let schedulers = Schedulers::read(&app.store, &app.config).await?;
    gauges.add(
        "node_spared",
        "Present while it is degraded, and a cap keeps it from being tainted or drained.",
        ["node"],
        schedulers.spared().map(|name| ([name], 1.0)),
    );
    gauges.groups(&cluster.assessment, &cluster.utilisation);
    let slurm = &cluster.slurm;
    gauges.single(
        "slurm_stale",
        "Whether Slurm's figures are left out for being old.",
        has_collector(slurm).then(|| slurm.stale.into()),
    );
    if !slurm.stale {
        gauges.slurm(slurm);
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
    let webhooks = deliveries::states(&app.store, &app.webhooks).await?;
    let failing =
        webhooks.iter().map(|webhook| ([webhook.name.as_str()], webhook.error.is_some().into()));
    gauges.add(
        "webhook_failing",
        "Whether its last message has yet to be taken.",
        ["webhook"],
        failing,
    );
    // A large fleet has a million lines, and the agents' reports must not wait for them.
    tokio::task::block_in_place(|| gauges.nodes(&cluster.nodes));
    Ok(())
}
