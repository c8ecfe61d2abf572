//! Makes the client for Kubernetes from a kubeconfig, or from the Pod's credentials.

use std::sync::Arc;

use anyhow::{Context, Result};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::REQUEST_TIMEOUT;
use crate::config::Kubernetes;

/// Reads the credentials, if they are needed. It does not contact the cluster, which may be down.
pub(crate) async fn connect(settings: &Kubernetes) -> Result<Option<Client>> {
    if !settings.labels && settings.agent_service_account.is_none() {
        return Ok(None);
    }
    client(settings).await.map(Some)
}

pub(super) async fn client(settings: &Kubernetes) -> Result<Client> {
    let mut config = match &settings.kubeconfig {
        Some(path) => {
            let context = || format!("cannot use the kubeconfig {}", path.display());
            let file = Kubeconfig::read_from(path).with_context(context)?;
            Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
                .await
                .with_context(context)?
        }
        None => Config::infer()
            .await
            .context("no Kubernetes credentials were found: give --kubeconfig")?,
    };
    config.proxy_url.take_if(|_| profiler_remote::proxy::is_loopback(&config.cluster_url));
    tracing::info!("using Kubernetes at {}", config.cluster_url);
    match config.auth_info.exec.as_ref().and_then(|plugin| plugin.command.clone()) {
        Some(program) => Ok(with_plugin(config, program)),
        None => Ok(Client::try_from(config)?),
    }
}

/// A client that runs the kubeconfig's plugin only when it has a request to send. So a plugin that is
/// missing or logged out fails those requests, as a cluster that is down would, and nothing else.
fn with_plugin(config: Config, program: String) -> Client {
    let namespace = config.default_namespace.clone();
    let shared = Arc::new((config, program, OnceCell::new()));
    let send = move |request| {
        let shared = shared.clone();
        async move {
            let (config, program, client) = &*shared;
            let client = client.get_or_try_init(|| run_plugin(config.clone())).await;
            let client = client.with_context(|| {
                format!("the kubeconfig's plugin {program} gives this server's user no credentials")
            })?;
            anyhow::Ok(client.send(request).await?)
        }
    };
    Client::new(tower::service_fn(send), namespace)
}

async fn run_plugin(config: Config) -> Result<Client> {
    Ok(timeout(REQUEST_TIMEOUT, spawn_blocking(|| Client::try_from(config))).await???)
}
