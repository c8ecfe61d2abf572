//! The cluster at this moment, for the routes and the exporters.

use profiler_analysis::live::{Latest, Record};
use profiler_analysis::usage::Ledger;
use profiler_core::Time;
use profiler_core::usage::Utilisation;

use crate::app::Shared;
use crate::store::Slice;

pub(crate) struct Present {
    pub(crate) now: Time,
    pub(crate) nodes: Vec<(Record, Option<Latest>)>,
}

impl Present {
    pub(crate) async fn read(app: &Shared) -> sqlx::Result<Self> {
        let nodes = app.store.live_nodes(Slice { after: None, limit: i64::MAX }).await?;
        Ok(Self { now: chrono::Utc::now(), nodes })
    }

    pub(crate) fn utilisation(&self) -> Utilisation {
        let mut ledger = Ledger::default();
        for (record, latest) in &self.nodes {
            if let Some(latest) = latest.as_ref().filter(|latest| latest.is_fresh(self.now)) {
                ledger.add_sample(record, &latest.agent.owners, &latest.sample, 1.0);
            }
        }
        ledger.report(None)
    }
}
