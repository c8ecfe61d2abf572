//! Everything that talks to Kubernetes.

mod approval;
mod conditions;
mod labeller;
mod patch;
pub(crate) mod standalone;
mod view;

use std::time::Duration;

use anyhow::{Context, Result};
use kube::Client;
use kube::config::{KubeConfigOptions, Kubeconfig};

use crate::config::Kubernetes;
pub(crate) use labeller::{Published, label};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// Reads the credentials, if they are needed. It does not contact the cluster, which may be down.
pub(crate) async fn connect(settings: &Kubernetes) -> Result<Option<Client>> {
    if !settings.labels && settings.agent_service_account.is_none() {
        return Ok(None);
    }
    client(settings).await.map(Some)
}

async fn client(settings: &Kubernetes) -> Result<Client> {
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
    Ok(Client::try_from(config)?)
}
