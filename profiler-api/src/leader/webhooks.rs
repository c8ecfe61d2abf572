//! Delivers the event log to each webhook: at least once, in order, and without one waiting for another.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::future::join_all;
use profiler_core::event::Event;
use tokio::sync::Mutex;
use tokio::time::sleep;

use crate::app::{App, Shared};
use crate::errors::causes;
use crate::views::deliveries::{Deliveries, Progress};
use crate::webhook::{NotTaken, Webhook, one_message};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const EVENTS_A_PAGE: i64 = 500;

/// A rack's nodes go offline one after another, within one interval of their agents. So a message waits until
/// no event has come for this long, but no longer than [`LONGEST_GATHERING`].
const QUIET_PERIOD: Duration = Duration::from_secs(6);
const LONGEST_GATHERING: Duration = Duration::from_secs(20);

/// A message that has failed this often may itself be the cause, and is sent in parts.
const PLAIN_ATTEMPTS: u32 = 2;
const LAST_ATTEMPTS: u32 = 3;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(FIRST_RETRY)
    .with_max_delay(Duration::from_mins(1))
    .without_max_times();

pub(super) async fn run(app: App) {
    let writing = Mutex::new(());
    let sender = |webhook| WebhookSender { app: &app, webhook, writing: &writing }.run();
    join_all(app.webhooks.iter().map(sender)).await;
}

struct WebhookSender<'a> {
    app: &'a Shared,
    webhook: &'a Webhook,
    /// All the webhooks' progress is in one stored document, so their senders take turns to write it.
    writing: &'a Mutex<()>,
}

impl WebhookSender<'_> {
    async fn run(self) {
        loop {
            let Err(error) = self.keep_up().await;
            tracing::debug!("a webhook waits for the database: {}", causes(&error));
            sleep(FIRST_RETRY).await;
        }
    }

    async fn keep_up(&self) -> sqlx::Result<std::convert::Infallible> {
        let Deliveries(mut stored) = self.app.store.document().await?;
        let mut progress = match stored.remove(&self.webhook.id) {
            Some(progress) => progress,
            None => Progress {
                last_id: self.app.store.last_event_before(self.app.started_at).await?,
                error: None,
            },
        };
        loop {
            self.save(&progress).await?;
            let (events, last_id) = self.gather(progress.last_id).await?;
            self.deliver(&events, &mut progress).await?;
            progress.last_id = last_id;
        }
    }

    /// Returns when the receiver has taken all the events, or all that it ever will.
    async fn deliver(&self, mut events: &[Event], progress: &mut Progress) -> sqlx::Result<()> {
        let (name, mut failures, mut pauses) = (&self.webhook.name, 0, RETRIES.build());
        while !events.is_empty() {
            let message = one_message(events);
            let outcome = match failures < PLAIN_ATTEMPTS {
                true => self.webhook.send(message).await.map(|()| message.len()),
                false => self.send_part_of(message).await,
            };
            match outcome {
                Ok(done) => {
                    progress
                        .error
                        .take()
                        .inspect(|_| tracing::info!("the webhook {name} works again"));
                    (progress.last_id, events) = (events[done - 1].id, &events[done..]);
                    pauses = RETRIES.build();
                    self.save(progress).await?;
                }
                Err(NotTaken { reason, .. }) => {
                    if progress.error.as_ref() != Some(&reason) {
                        tracing::warn!("the webhook {name} fails: {reason}");
                    }
                    progress.error = Some(reason);
                    self.save(progress).await?;
                    sleep(pauses.next().unwrap_or(FIRST_RETRY)).await;
                    failures += 1;
                }
            }
        }
        Ok(())
    }

    /// Halves a message until the receiver takes it, and returns how many events were delivered or given up.
    async fn send_part_of(&self, mut events: &[Event]) -> Result<usize, NotTaken> {
        loop {
            match (self.webhook.send(events).await, events) {
                (Ok(()), _) => return Ok(events.len()),
                (Err(failure), _) if failure.is_busy => return Err(failure),
                (Err(_), [event]) => return self.send_or_give_up(event).await.map(|()| 1),
                (Err(_), _) => events = &events[..events.len() / 2],
            }
        }
    }

    /// An event is given up only if the receiver takes a notice of it, which shows that it works, and goes on
    /// refusing the event itself.
    async fn send_or_give_up(&self, event: &Event) -> Result<(), NotTaken> {
        self.webhook.send_notice_of(event).await?;
        for _ in 0..LAST_ATTEMPTS {
            sleep(FIRST_RETRY).await;
            match self.webhook.send(std::slice::from_ref(event)).await {
                Err(failure) if !failure.is_busy => {}
                outcome => return outcome,
            }
        }
        tracing::warn!("the webhook {} got only a notice of event {}", self.webhook.name, event.id);
        Ok(())
    }

    /// Waits for events. It returns those that the webhook wants, and the id of the last that it read.
    async fn gather(&self, after: i64) -> sqlx::Result<(Vec<Event>, i64)> {
        let (mut wanted, mut last_id) = (Vec::new(), after);
        let mut first_and_latest = None::<(Instant, Instant)>;
        loop {
            let page = self.app.store.events_after(last_id, EVENTS_A_PAGE).await?;
            last_id = page.last().map_or(last_id, |event| event.id);
            let before = wanted.len();
            wanted.extend(page.into_iter().filter(|event| self.webhook.wants(event)));
            if wanted.len() > before {
                let now = Instant::now();
                first_and_latest = Some((first_and_latest.map_or(now, |(first, _)| first), now));
            }
            let is_complete = first_and_latest.map_or(last_id > after, |(first, latest)| {
                latest.elapsed() > QUIET_PERIOD
                    || first.elapsed() > LONGEST_GATHERING
                    || wanted.len() as i64 >= EVENTS_A_PAGE
            });
            if is_complete {
                return Ok((wanted, last_id));
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn save(&self, progress: &Progress) -> sqlx::Result<()> {
        let _alone = self.writing.lock().await;
        let Deliveries(mut stored) = self.app.store.document().await?;
        stored.retain(|id, _| self.app.webhooks.iter().any(|webhook| webhook.id == *id));
        stored.insert(self.webhook.id.clone(), progress.clone());
        self.app.store.put(&Deliveries(stored)).await
    }
}
