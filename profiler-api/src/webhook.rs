//! A `[[webhooks]]` table, and one delivery to it. Its URL is a secret, and is in no message.

mod message;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use profiler_core::event::{Event, EventKind};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use ureq::http::Uri;

use crate::outbound;

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_WEBHOOKS: usize = 32;

/// With its text, a message then stays below the 100 kB at which many web frameworks refuse a body.
const MOST_EVENT_BYTES: usize = 90_000;

/// What needs a person, and the end of each such thing.
const USUAL_KINDS: [EventKind; 15] = [
    EventKind::NodeDegraded,
    EventKind::NodeRecovered,
    EventKind::FindingsAccepted,
    EventKind::NodeOffline,
    EventKind::NodeReturned,
    EventKind::NodeDrained,
    EventKind::NodeResumed,
    EventKind::NodeKeptOut,
    EventKind::MaintenanceOverrun,
    EventKind::NodeInService,
    EventKind::NodeHeld,
    EventKind::NodeSpared,
    EventKind::NameShared,
    EventKind::KindSlowed,
    EventKind::LabellerHalted,
];

#[derive(Clone, Deserialize)]
pub(crate) struct Settings {
    url: Option<String>,
    /// The environment variable that holds the URL.
    url_variable: Option<String>,
    name: Option<String>,
    events: Option<Vec<String>>,
}

#[derive(Clone)]
pub(crate) struct Webhook {
    pub(crate) name: String,
    /// The key under which the webhook's progress is stored. It does not depend on the webhook's name or place in the
    /// settings.
    pub(crate) id: String,
    kinds: Vec<EventKind>,
    url: Uri,
}

pub(crate) fn configure(all: &[Settings]) -> Result<Vec<Webhook>> {
    ensure!(all.len() <= MOST_WEBHOOKS, "there may be at most {MOST_WEBHOOKS} webhooks");
    let mut webhooks = Vec::<Webhook>::new();
    for (settings, number) in all.iter().zip(1..) {
        let new = Webhook::new(settings, number)
            .with_context(|| format!("webhook {number} is not valid"))?;
        let is_alike = |other: &Webhook| other.id == new.id || other.name == new.name;
        ensure!(
            !webhooks.iter().any(is_alike),
            "webhook {number} has the URL or the name of an earlier one"
        );
        webhooks.push(new);
    }
    Ok(webhooks)
}

impl Webhook {
    fn new(settings: &Settings, number: usize) -> Result<Self> {
        let text = match (&settings.url, &settings.url_variable) {
            (Some(url), None) => url.clone(),
            (None, Some(name)) => {
                std::env::var(name).ok().with_context(|| match name.contains(':') {
                    true => "url_variable takes the name of a variable: put a URL in url".into(),
                    false => format!("the variable {name} is not set"),
                })?
            }
            _ => bail!("it needs either url or url_variable"),
        };
        let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
        let url = text
            .trim()
            .parse()
            .ok()
            .filter(is_web)
            .context("its URL must be a whole http:// or https:// one")?;
        let kind = |name: &String| {
            Some(EventKind::named(name)).filter(|kind| *kind != EventKind::Other).with_context(
                || format!("{name:?} is no kind of event: use names such as node_degraded"),
            )
        };
        let kinds =
            settings.events.as_ref().map(|names| names.iter().map(kind).collect()).transpose()?;
        Ok(Self {
            name: settings
                .name
                .clone()
                .unwrap_or_else(|| format!("{number}-{}", url.host().unwrap_or_default())),
            id: hex::encode(&Sha256::digest(text.trim())[..8]),
            kinds: kinds.unwrap_or_else(|| USUAL_KINDS.into()),
            url,
        })
    }

    pub(crate) fn wants(&self, event: &Event) -> bool {
        self.kinds.contains(&event.kind)
    }

    /// Sends the events, or a test message if there are none.
    pub(crate) async fn send(&self, events: &[Event]) -> Result<(), NotTaken> {
        self.post(message::text(events), events).await
    }

    /// Tells of an event that the receiver refuses, in words that hold nothing of its text.
    pub(crate) async fn send_notice_of(&self, event: &Event) -> Result<(), NotTaken> {
        self.post(message::notice_of(event), &[]).await
    }

    async fn post(&self, text: String, events: &[Event]) -> Result<(), NotTaken> {
        let (url, body) = (self.url.clone(), json!({"text": text, "events": events}).to_string());
        let post = move || {
            let request =
                outbound::agent(&url, TIMEOUT).post(url).config().max_redirects(0).build();
            request.content_type("application/json").send(body)
        };
        let failure = |reason| NotTaken { reason, is_busy: false };
        match tokio::task::spawn_blocking(post).await.map_err(|error| failure(error.to_string()))? {
            Ok(reply) if reply.status().is_success() => Ok(()),
            Ok(reply) => Err(NotTaken {
                reason: format!("it answered {}", reply.status()),
                is_busy: [429, 503].contains(&reply.status().as_u16()),
            }),
            // This is the one error that quotes the URL.
            Err(ureq::Error::BadUri(_)) => Err(failure("its URL is not valid".into())),
            Err(error) => Err(failure(error.to_string())),
        }
    }
}

pub(crate) struct NotTaken {
    pub(crate) reason: String,
    /// Whether the receiver said that it is busy or away. Any other failure may be due to the message.
    pub(crate) is_busy: bool,
}

/// The first of the events, as many as one message has room for.
pub(crate) fn one_message(events: &[Event]) -> &[Event] {
    let mut bytes = 0;
    let fits = |event: &&Event| {
        bytes += json!(event).to_string().len();
        bytes <= MOST_EVENT_BYTES
    };
    &events[..events.iter().take_while(fits).count().max(1)]
}
