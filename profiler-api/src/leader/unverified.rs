//! Logs each node once when it has gone without a reliable profile for too long.

use std::collections::BTreeSet;
use std::time::Duration;

use profiler_core::event::{EventKind, NewEvent};
use profiler_core::name::NodeName;
use profiler_core::service::OutState;
use profiler_core::status::NodeStatus;
use serde::{Deserialize, Serialize};

use crate::app::{App, Shared};
use crate::errors::causes;
use crate::store::Document;

/// A node is logged once two rounds in a row have found it unverified, which gives a new node the time for its first
/// profile.
const LONGEST_ROUND: Duration = Duration::from_mins(30);
const SHORTEST_ROUND: Duration = Duration::from_secs(1);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Unverified {
    seen: BTreeSet<NodeName>,
    logged: BTreeSet<NodeName>,
}

impl Document for Unverified {
    const NAME: &str = "unverified";
}

pub(super) async fn watch(app: App) {
    loop {
        tokio::time::sleep(app.config.profiles.every.clamp(SHORTEST_ROUND, LONGEST_ROUND)).await;
        if let Err(error) = round(&app).await {
            tracing::debug!("cannot look for unverified nodes: {}", causes(&error));
        }
    }
}

async fn round(app: &Shared) -> sqlx::Result<()> {
    let (cluster, last): (_, Unverified) = (app.cluster().await?, app.store.document().await?);
    let unverified = || {
        cluster.nodes.iter().filter(|node| node.unverified && !node.is_out(OutState::Maintenance))
    };
    let again = || unverified().filter(|node| last.seen.contains(&node.name));
    let events =
        Vec::from_iter(again().filter(|node| !last.logged.contains(&node.name)).map(event));
    let name = |node: &NodeStatus| node.name.clone();
    let next =
        Unverified { seen: unverified().map(name).collect(), logged: again().map(name).collect() };
    if next != last {
        app.store.put_all(&[next.replacement()?], &events).await?;
    }
    Ok(())
}

fn event(node: &NodeStatus) -> NewEvent {
    let why = match node.measured_at {
        Some(time) => {
            format!("some of its benchmarks have had no reliable run since {}", time.format("%F"))
        }
        None => "it has never had a reliable profile".into(),
    };
    NewEvent::new(EventKind::NodeUnverified, format!("{} is unverified: {why}.", node.name))
        .about(&node.name)
}
