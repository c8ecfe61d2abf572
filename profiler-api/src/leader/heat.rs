//! Opens a finding on each node that overheats while its twins do not.

use std::time::{Duration, Instant};

use profiler_analysis::heat::Survey;
use profiler_core::period::ago;

use crate::app::{App, Shared};
use crate::errors::causes;

/// The pause between rounds is this many times as long as a round took, within these limits.
const REST_FACTOR: u32 = 200;
const SHORTEST_REST: Duration = Duration::from_secs(2);
const LONGEST_REST: Duration = Duration::from_mins(5);

/// A node that passes its test may be hot again under the next job, and must not be emptied each time.
const SUSPECTED_AT_MOST_EVERY: Duration = Duration::from_hours(7 * 24);

pub(super) async fn watch(app: App) {
    loop {
        let start = Instant::now();
        if let Err(error) = round(&app).await {
            tracing::debug!("cannot look for nodes that overheat: {}", causes(&error));
        }
        tokio::time::sleep((start.elapsed() * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST))
            .await;
    }
}

async fn round(app: &Shared) -> sqlx::Result<()> {
    let now = chrono::Utc::now();
    let cutoff = ago(now, SUSPECTED_AT_MOST_EVERY);
    if !app.store.has_news_of_heat(cutoff, now).await? {
        return Ok(());
    }
    let mut survey = Survey::default();
    let reading = app.store.each_live_node(|record, latest| {
        latest
            .iter()
            .filter(|latest| latest.is_fresh(now))
            .for_each(|latest| survey.add(&record, latest));
    });
    reading.await?;
    app.store.suspect_of_heat(&survey.suspects(), cutoff, now).await
}
