//! One method for each route.

use std::time::{Duration, SystemTime};

use profiler_core::Time;
use profiler_core::api::{
    ActionPage, Done, EventPage, FindingPage, Import, LabelPage, NodeCommand, NodePage,
    ProfilePage, Prune, Pruned, Receipt, Rename, StatusPage,
};
use profiler_core::burn_in::{BurnIn, BurnInPage};
use profiler_core::check::CheckReport;
use profiler_core::comparison::Comparison;
use profiler_core::delivery::{DeliveryReport, DeliveryRequest, Specification};
use profiler_core::group::Groups;
use profiler_core::hardware::{HardwareReport, Prices};
use profiler_core::load::{LoadReply, LoadReport};
use profiler_core::metric::{Catalogue, Metric};
use profiler_core::name::{GroupName, NodeKey, NodeName};
use profiler_core::network::{NetworkTest, Task, TestRequest, TurnRequest};
use profiler_core::node::NodeDetail;
use profiler_core::period::Moment;
use profiler_core::profile::Profile;
use profiler_core::slurm::weights::FleetRanks;
use profiler_core::slurm::{FleetHealth, Snapshot};
use profiler_core::status::{PickQuery, Picked, StatusFilter};
use profiler_core::usage::Utilisation;
use profiler_core::webhook::Webhooks;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Remote};

fn since(period: Duration) -> (&'static str, String) {
    ("since", format!("{}s", period.as_secs()))
}

/// The request's fields that have a value, as query parameters.
fn query_of<const N: usize>(
    request: &impl Serialize,
    fields: [&'static str; N],
) -> Vec<(&'static str, String)> {
    let request = serde_json::json!(request);
    let parameter = |field| match &request[field] {
        Value::Null => None,
        Value::String(text) => Some((field, text.clone())),
        other => Some((field, other.to_string())),
    };
    fields.into_iter().filter_map(parameter).collect()
}

impl Remote {
    pub fn nodes(&self) -> Result<NodePage, Error> {
        self.all("nodes", &[])
    }

    pub fn node(&self, node: &NodeKey) -> Result<NodeDetail, Error> {
        self.get(&format!("nodes/{node}"), &[])
    }

    pub fn groups(&self) -> Result<Groups, Error> {
        self.get("groups", &[])
    }

    /// The built-in metrics, and those that the server declares.
    pub fn catalogue(&self) -> Result<Catalogue, Error> {
        #[derive(Deserialize)]
        struct Reply {
            metrics: Vec<Value>,
        }
        // An entry has the fields of a declaration, and its name.
        let declarations =
            self.get::<Reply>("catalogue", &[])?.metrics.into_iter().filter_map(|entry| {
                let metric = Metric::named(entry["name"].as_str()?).ok()?;
                (!metric.is_built_in()).then(|| (metric.to_string(), entry))
            });
        serde_json::from_value(declarations.collect()).map_err(|cause| self.garbled(cause))
    }

    /// Newest first: those of one node or of all, over the period that ends now or all that are kept.
    pub fn events(
        &self,
        filters: [(&'static str, Option<String>); 3],
        period: Option<Duration>,
    ) -> Result<EventPage, Error> {
        let given = filters.into_iter().filter_map(|(name, value)| Some((name, value?)));
        self.all("events", &Vec::from_iter(given.chain(period.map(since))))
    }

    /// For an admin, this counts as reviewing any halted change: see [`Remote::confirm_labels`].
    pub fn labels(&self) -> Result<LabelPage, Error> {
        self.all("labels", &[])
    }

    /// The labels, for a caller that shows no halted change to anyone.
    pub fn labels_without_review(&self) -> Result<LabelPage, Error> {
        self.all("labels", &[("review", "false".into())])
    }

    pub fn findings(&self) -> Result<FindingPage, Error> {
        self.all("findings", &[])
    }

    pub fn profiles(&self) -> Result<ProfilePage, Error> {
        self.all("profiles", &[])
    }

    /// The first page, or the one that an earlier page's `next_cursor` names.
    pub fn profile_page(&self, cursor: Option<&str>) -> Result<ProfilePage, Error> {
        self.page("profiles", &[], cursor)
    }

    pub fn send_profile(&self, profile: &Profile) -> Result<Receipt, Error> {
        self.post_with("profiles", &[sent_at()], profile)
    }

    pub fn import(&self, import: &Import) -> Result<Receipt, Error> {
        self.post("imports", import)
    }

    pub fn rename_group(&self, old: &GroupName, name: GroupName) -> Result<Done, Error> {
        self.post(&format!("groups/{old}/rename"), &Rename { name })
    }

    /// Applies the action to all the nodes in one step, or to none.
    pub fn act_on_nodes(&self, command: &NodeCommand) -> Result<Done, Error> {
        self.post("node-commands", command)
    }

    pub fn check_delivery(&self, request: &DeliveryRequest) -> Result<DeliveryReport, Error> {
        self.post("check", request)
    }

    pub fn specification(&self, node: &NodeKey) -> Result<Specification, Error> {
        self.get(&format!("nodes/{node}/specification"), &[])
    }

    /// `nodes` is a host list.
    pub fn compare(&self, at: Moment, nodes: Option<String>) -> Result<Comparison, Error> {
        let nodes = nodes.map(|list| ("nodes", list));
        self.get("compare", &Vec::from_iter([("at", at.to_string())].into_iter().chain(nodes)))
    }

    /// With no prices, the server's own are used.
    pub fn hardware(
        &self,
        prices: Option<&Prices>,
        metric: Option<String>,
    ) -> Result<HardwareReport, Error> {
        let query = Vec::from_iter(metric.map(|name| ("metric", name)));
        prices.map_or_else(
            || self.get("hardware", &query),
            |prices| self.post_with("hardware", &query, prices),
        )
    }

    pub fn webhooks(&self) -> Result<Webhooks, Error> {
        self.get("webhooks", &[])
    }

    /// Sends a test message to each webhook, and returns the results.
    pub fn test_webhooks(&self) -> Result<Webhooks, Error> {
        self.post("webhooks/test", &())
    }

    pub fn send_burn_in(&self, report: &BurnIn) -> Result<Receipt, Error> {
        self.post("burn-ins", report)
    }

    /// `nodes` is a host list.
    pub fn burn_ins(&self, nodes: String) -> Result<BurnInPage, Error> {
        self.get("burn-ins", &[("nodes", nodes)])
    }

    pub fn send_checks(&self, report: &CheckReport) -> Result<Receipt, Error> {
        self.post("checks", report)
    }

    /// The nodes that should be out of service, and on request the healthy ones and those that want a test.
    pub fn fleet_health(&self, healthy: bool, tests: bool) -> Result<FleetHealth, Error> {
        self.get("slurm/health", &[("healthy", healthy.to_string()), ("tests", tests.to_string())])
    }

    pub fn fleet_ranks(&self) -> Result<FleetRanks, Error> {
        self.get("slurm/ranks", &[])
    }

    pub fn send_load(&self, report: &LoadReport) -> Result<LoadReply, Error> {
        self.post("load", report)
    }

    /// The test that is running, or else the last one.
    pub fn network_test(&self) -> Result<NetworkTest, Error> {
        self.get("network", &[])
    }

    /// Starts a test of these nodes, or with none of all.
    pub fn start_network_test(&self, nodes: Vec<NodeName>) -> Result<Done, Error> {
        self.post("network/test", &TestRequest { nodes })
    }

    pub fn network_task(&self, request: &TurnRequest) -> Result<Task, Error> {
        self.post("network/turns", request)
    }

    pub fn send_slurm(&self, snapshot: &Snapshot) -> Result<Receipt, Error> {
        self.post("slurm", snapshot)
    }

    pub fn send_late_slurm(&self, snapshot: &Snapshot, seconds: f64) -> Result<Receipt, Error> {
        self.post_with("slurm/late", &[("seconds", seconds.to_string()), sent_at()], snapshot)
    }

    pub fn status(&self, filter: &StatusFilter) -> Result<StatusPage, Error> {
        self.all(
            "status",
            &query_of(filter, ["search", "group", "user", "state", "sort", "reverse"]),
        )
    }

    pub fn pick(&self, job: &PickQuery) -> Result<Picked, Error> {
        self.get("pick", &query_of(job, ["cores", "memory", "gpus", "for", "count", "groups"]))
    }

    /// The newest actions, up to `limit`.
    pub fn actions(&self, limit: usize) -> Result<ActionPage, Error> {
        self.get("actions", &[("limit", limit.to_string())])
    }

    pub fn present_utilisation(&self, with_nodes: bool) -> Result<Utilisation, Error> {
        self.get("utilisation", &[("nodes", with_nodes.to_string())])
    }

    /// From `since` to `until`, or to now.
    pub fn utilisation_between(
        &self,
        since: Moment,
        until: Option<Moment>,
        with_nodes: bool,
    ) -> Result<Utilisation, Error> {
        let query = [("since", since.to_string()), ("nodes", with_nodes.to_string())];
        self.get(
            "utilisation",
            &Vec::from_iter(
                query.into_iter().chain(until.map(|until| ("until", until.to_string()))),
            ),
        )
    }

    /// Approves the halted changes that `labels` last showed to this token.
    pub fn confirm_labels(&self) -> Result<Done, Error> {
        self.post("labels/confirm", &())
    }

    /// Approves the halted changes, if they are those of this plan.
    pub fn confirm_plan(&self, plan: &str) -> Result<Done, Error> {
        self.post_with("labels/confirm", &[("plan", plan.into())], &())
    }

    pub fn prune_labels(&self, dry_run: bool) -> Result<Pruned, Error> {
        self.post("labels/prune", &Prune { dry_run })
    }
}

/// The server corrects the times in the body by how far this clock is from its own.
fn sent_at() -> (&'static str, String) {
    ("sent_at", Time::from(SystemTime::now()).format("%FT%T%.3fZ").to_string())
}
