//! One method for each route.

use std::time::Duration;

use profiler_core::api::{
    ActionPage, Done, FindingPage, Import, LabelPage, NodePage, ProfilePage, Prune, Pruned,
    Receipt, Rename, StatusPage,
};
use profiler_core::group::Groups;
use profiler_core::load::{LoadReply, LoadReport};
use profiler_core::name::{GroupName, NodeKey, NodeName};
use profiler_core::node::NodeDetail;
use profiler_core::profile::Profile;
use profiler_core::slurm::Snapshot;
use profiler_core::usage::Utilisation;

use crate::{Error, Remote};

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

    pub fn labels(&self) -> Result<LabelPage, Error> {
        self.all("labels", &[])
    }

    pub fn findings(&self) -> Result<FindingPage, Error> {
        self.all("findings", &[])
    }

    pub fn profiles(&self) -> Result<ProfilePage, Error> {
        self.all("profiles", &[])
    }

    pub fn send_profile(&self, profile: &Profile) -> Result<Receipt, Error> {
        self.post("profiles", profile)
    }

    pub fn import(&self, import: &Import) -> Result<Receipt, Error> {
        self.post("imports", import)
    }

    pub fn rename_group(&self, old: &GroupName, name: GroupName) -> Result<Done, Error> {
        self.post(&format!("groups/{old}/rename"), &Rename { name })
    }

    pub fn accept(&self, node: &NodeName) -> Result<Done, Error> {
        self.post(&format!("nodes/{node}/accept"), &())
    }

    pub fn retire(&self, node: &NodeName) -> Result<Done, Error> {
        self.post(&format!("nodes/{node}/retire"), &())
    }

    pub fn reprofile(&self, node: &NodeName) -> Result<Done, Error> {
        self.post(&format!("nodes/{node}/reprofile"), &())
    }

    pub fn send_load(&self, report: &LoadReport) -> Result<LoadReply, Error> {
        self.post("load", report)
    }

    pub fn send_slurm(&self, snapshot: &Snapshot) -> Result<Receipt, Error> {
        self.post("slurm", snapshot)
    }

    pub fn status(&self) -> Result<StatusPage, Error> {
        self.all("status", &[])
    }

    /// The newest, up to `limit`.
    pub fn actions(&self, limit: usize) -> Result<ActionPage, Error> {
        self.get("actions", &[("limit", limit.to_string())])
    }

    /// Over the period that ends now, or at the present moment.
    pub fn utilisation(
        &self,
        period: Option<Duration>,
        with_nodes: bool,
    ) -> Result<Utilisation, Error> {
        let since = period.map(|period| ("since", format!("{}s", period.as_secs())));
        self.get(
            "utilisation",
            &Vec::from_iter(since.into_iter().chain([("nodes", with_nodes.to_string())])),
        )
    }

    pub fn confirm_labels(&self) -> Result<Done, Error> {
        self.post("labels/confirm", &())
    }

    pub fn prune_labels(&self, dry_run: bool) -> Result<Pruned, Error> {
        self.post("labels/prune", &Prune { dry_run })
    }
}
