//! Which cluster the database belongs to. In any other, every node would seem deleted, and would retire.

use anyhow::Result;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::api::ObjectMeta;
use kube::core::PartialObjectMeta;
use kube::{Api, Client};
use profiler_analysis::kubernetes::{ClusterNode, Fleet, Obstacle};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::REQUEST_TIMEOUT;
use crate::store::Document;

const SYSTEM_NAMESPACE: &str = "kube-system";
const AUTOSCALER_STATUS: &str = "cluster-autoscaler-status";

/// The uid of `kube-system`, which lasts as long as its cluster. It is `None` without the right to read it.
pub(super) async fn read_uid(client: Client) -> Result<Option<String>> {
    let api = Api::<Namespace>::all(client);
    let reply = timeout(REQUEST_TIMEOUT, api.get_metadata(SYSTEM_NAMESPACE)).await?;
    Ok(if_readable(reply)?.and_then(|metadata| metadata.uid))
}

pub(super) async fn has_autoscaler(client: Client) -> Result<bool> {
    let api = Api::<ConfigMap>::namespaced(client, SYSTEM_NAMESPACE);
    let reply = timeout(REQUEST_TIMEOUT, api.get_metadata(AUTOSCALER_STATUS)).await?;
    Ok(if_readable(reply)?
        .is_some_and(|metadata| metadata.name.as_deref() == Some(AUTOSCALER_STATUS)))
}

fn if_readable<K>(reply: kube::Result<PartialObjectMeta<K>>) -> kube::Result<Option<ObjectMeta>> {
    match reply {
        Err(kube::Error::Api(status)) if [403, 404].contains(&status.code) => Ok(None),
        reply => reply.map(|object| Some(object.metadata)),
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct KnownCluster {
    pub(super) uid: Option<String>,
    /// Whether the cluster autoscaler runs. This is remembered, since the autoscaler deletes its status whenever it restarts.
    pub(super) has_autoscaler: bool,
    pub(super) obstacle: Option<Obstacle>,
}

impl Document for KnownCluster {
    const NAME: &str = "label_cluster";
    const IS_SAFEGUARD: bool = true;
}

impl KnownCluster {
    /// Whether the database may act on the cluster that it sees, which it then remembers. Where the uids cannot be
    /// compared, the Nodes decide, unless `was_recognised` says that they have matched before.
    pub(super) fn admit(
        &mut self,
        uid: Option<&String>,
        nodes: &[&ClusterNode],
        fleet: &Fleet,
        was_recognised: bool,
    ) -> bool {
        let is_same = self.uid.as_ref().zip(uid).map(|(known, seen)| known == seen);
        if fleet.has_a_cluster()
            && !is_same.unwrap_or_else(|| was_recognised || fleet.recognises(nodes))
        {
            return false;
        }
        if is_same == Some(false) {
            *self = Self::default();
        }
        self.uid = uid.cloned().or(self.uid.take());
        true
    }
}
