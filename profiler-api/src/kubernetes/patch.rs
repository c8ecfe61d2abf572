//! Sends merge patches, which cannot create a Node, at a bounded rate.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{Node, Taint};
use kube::Api;
use kube::api::{Patch, PatchParams};
use profiler_analysis::kubernetes::{Rules, TaintEffect};
use profiler_core::kubernetes::{Gate, NodePatch};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};

use super::REQUEST_TIMEOUT;
use super::view::{CachedNode, HELD};
use crate::config::Config;
use crate::errors::causes;

/// A Node's name, and the merge patch to send it.
pub(super) type Request = (String, Value);

pub(super) fn request(patch: &NodePatch, seen: &CachedNode, rules: &Rules) -> Request {
    let mut body = json!({ "metadata": { "labels": patch.labels } });
    if patch.taint.is_some()
        || patch.maintenance.is_some()
        || patch.gate.is_some()
        || patch.steer.is_some()
    {
        let mut taints = seen.taints.clone();
        if let Some(add) = patch.taint {
            let ours = Taint {
                key: rules.taint_key(),
                effect: rules.taint_effect.as_str().into(),
                ..Taint::default()
            };
            taints.retain(|taint| !rules.is_taint_key(&taint.key));
            taints.extend(add.then_some(ours));
        }
        if let Some(add) = patch.maintenance {
            let effect = TaintEffect::NoSchedule.as_str().into();
            taints.retain(|taint| !rules.is_maintenance_key(&taint.key));
            taints.extend(add.then(|| Taint {
                key: rules.maintenance_key(),
                effect,
                ..Taint::default()
            }));
        }
        if let Some(count) = patch.steer {
            let effect = TaintEffect::PreferNoSchedule.as_str();
            let ours = |key| Taint { key, effect: effect.into(), ..Taint::default() };
            taints.retain(|taint| !rules.is_steering_key(&taint.key));
            taints.extend(rules.steering_keys(count).map(ours));
        }
        taints.retain_mut(|taint| match patch.gate.filter(|_| rules.is_gate_key(&taint.key)) {
            Some(Gate::Open) => false,
            Some(Gate::Held) => {
                taint.value = Some(HELD.into());
                true
            }
            Some(Gate::Waiting) | None => true,
        });
        body["spec"] = json!({ "taints": taints });
        // A merge patch replaces a list whole, so it must fail if anyone has changed the Node.
        body["metadata"]["resourceVersion"] = json!(seen.resource_version);
    }
    (patch.node.clone(), body)
}

/// Sends the requests, passes each patched Node to `done`, and returns the errors by Node.
pub(super) async fn send(
    api: &Api<Node>,
    requests: Vec<Request>,
    config: &Config,
    done: impl Fn(Node),
) -> BTreeMap<String, String> {
    let params =
        &PatchParams { field_manager: Some("cluster-profiler".into()), ..PatchParams::default() };
    let gap = Duration::from_secs(1) / config.kubernetes.max_patches_per_second;
    let mut turn = Instant::now();
    let sending = requests.into_iter().map(|(name, body)| {
        // After a stall, the rate limit allows a burst of one round of requests at most.
        turn = (turn + gap).max(Instant::now() - gap * config.kubernetes.concurrency as u32);
        let turn = turn;
        async move {
            sleep_until(turn).await;
            let outcome =
                timeout(REQUEST_TIMEOUT, api.patch(&name, params, &Patch::Merge(body))).await;
            (name, outcome)
        }
    });
    let mut outcomes =
        futures::stream::iter(sending).buffer_unordered(config.kubernetes.concurrency);
    let mut errors = BTreeMap::new();
    while let Some((name, outcome)) = outcomes.next().await {
        match outcome {
            Ok(Ok(node)) => done(node),
            Ok(Err(kube::Error::Api(status))) => {
                drop(errors.insert(name, format!("{} (HTTP {})", status.message, status.code)))
            }
            Ok(Err(error)) => drop(errors.insert(name, causes(&error))),
            Err(_) => {
                drop(errors.insert(name, format!("no answer in {} s", REQUEST_TIMEOUT.as_secs())))
            }
        }
    }
    errors
}
