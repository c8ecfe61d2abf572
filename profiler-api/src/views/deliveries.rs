//! How far each webhook has come in the event log.

use std::collections::BTreeMap;

use profiler_core::webhook::WebhookState;
use serde::{Deserialize, Serialize};

use crate::store::{Document, Store};
use crate::webhook::Webhook;

/// By each webhook's id. It is stored, so that another leader goes on where this one stopped.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Deliveries(pub(crate) BTreeMap<String, Progress>);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The last event that the webhook has taken or does not want.
    pub(crate) last_id: i64,
    pub(crate) error: Option<String>,
}

impl Document for Deliveries {
    const NAME: &str = "webhooks";
}

pub(crate) async fn states(store: &Store, webhooks: &[Webhook]) -> sqlx::Result<Vec<WebhookState>> {
    let Deliveries(stored) = store.document().await?;
    let state = |webhook: &Webhook| WebhookState {
        name: webhook.name.clone(),
        error: stored.get(&webhook.id).and_then(|progress| progress.error.clone()),
    };
    Ok(webhooks.iter().map(state).collect())
}
