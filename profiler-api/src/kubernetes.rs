//! Everything that talks to Kubernetes.

mod labeller;
mod patch;
mod view;

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use kube::api::PostParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client};

use crate::config::Kubernetes;
pub(crate) use labeller::{Fleet, label};
pub(crate) use patch::prune;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// A Pod's token must be made for this audience, so that it is of no use anywhere else.
const AUDIENCE: &str = "cluster-profiler";
const NODE_NAME_CLAIM: &str = "authentication.kubernetes.io/node-name";

/// Reads the credentials, if they are needed. It does not contact the cluster, which may be down.
pub(crate) async fn connect(settings: &Kubernetes) -> Result<Option<Client>> {
    if !settings.labels && settings.agent_service_account.is_none() {
        return Ok(None);
    }
    let config = match &settings.kubeconfig {
        Some(path) => {
            let context = || format!("cannot use the kubeconfig {}", path.display());
            let file = Kubeconfig::read_from(path).with_context(context)?;
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
                .await
                .with_context(context)?
        }
        None => kube::Config::infer()
            .await
            .context("no Kubernetes credentials were found: give --kubeconfig")?,
    };
    tracing::info!("using Kubernetes at {}", config.cluster_url);
    Ok(Some(Client::try_from(config)?))
}

/// The node of the Pod that holds `token`, if it runs as `account` (`NAMESPACE:NAME`).
pub(crate) async fn node_of_pod(
    client: &Client,
    token: &str,
    account: &str,
) -> Result<Option<String>> {
    let spec =
        TokenReviewSpec { token: Some(token.into()), audiences: Some(vec![AUDIENCE.into()]) };
    let (api, request) = (Api::all(client.clone()), TokenReview { spec, ..TokenReview::default() });
    let review =
        tokio::time::timeout(REQUEST_TIMEOUT, api.create(&PostParams::default(), &request)).await;
    let status = review?.context("Kubernetes cannot review the token")?.status.unwrap_or_default();
    let user = status.user.filter(|user| {
        status.authenticated == Some(true)
            && status.audiences.iter().flatten().any(|audience| audience == AUDIENCE)
            && user.username.as_deref().and_then(|name| name.strip_prefix("system:serviceaccount:"))
                == Some(account)
    });
    Ok(user.and_then(|user| user.extra?.remove(NODE_NAME_CLAIM)?.pop()))
}
