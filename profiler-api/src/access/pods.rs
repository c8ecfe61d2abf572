//! Asks Kubernetes which Node a Pod's token stands for.

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// A Pod's token must be made for this audience, so that it is of no use anywhere else.
const AUDIENCE: &str = "cluster-profiler";
const NODE_NAME_CLAIM: &str = "authentication.kubernetes.io/node-name";

/// The node of the Pod that holds `token`, if it runs as `account` (`NAMESPACE:NAME`).
pub(super) async fn node_of_pod(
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
