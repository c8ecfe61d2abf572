//! Keeps what the assessments say of each node from one scrape to the next, since few of them change meanwhile.

use std::collections::HashSet;
use std::iter::Peekable;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::vec;

use profiler_analysis::live::AssessmentSummary;
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;

use super::gauges::GaugeWriter;
use crate::store::{Line, Store};

/// All summaries are read again this often, in case one was changed without a serial number. A leader of
/// release 0.1.0 does that.
const LONGEST_KEPT: Duration = Duration::from_hours(1);

pub(super) fn score_gauge() -> GaugeWriter {
    GaugeWriter::new("node_score", "Its latest score, in the metric's unit.")
}

pub(super) struct KeptSummary {
    name: NodeName,
    /// Its map of scores is empty, since that would take as much memory as their text.
    without_scores: AssessmentSummary,
    cpu_multi: Option<f64>,
    /// The lines of [`score_gauge`].
    pub(super) score_lines: Box<str>,
}

impl KeptSummary {
    fn new(name: NodeName, mut summary: AssessmentSummary, gauge: &mut GaugeWriter) -> Self {
        let scores = std::mem::take(&mut summary.scores);
        for (metric, score) in &scores {
            gauge.add(&name, Some(["metric", metric.as_str()]), *score);
        }
        let cpu_multi = scores.get(&Metric::CpuMulti).copied();
        Self { name, without_scores: summary, cpu_multi, score_lines: gauge.take_lines() }
    }

    /// Of the scores, it has only the one that weights the utilisation.
    pub(super) fn for_record(&self) -> AssessmentSummary {
        let mut summary = self.without_scores.clone();
        summary.scores.extend(self.cpu_multi.map(|score| (Metric::CpuMulti, score)));
        summary
    }
}

/// The summaries of the nodes in service, in natural order.
#[derive(Clone, Default)]
pub(crate) struct KeptSummaries {
    /// They reflect all of the leader's writes up to this one.
    serial: i64,
    all_read_at: Option<Instant>,
    pub(super) nodes: Vec<Arc<KeptSummary>>,
}

/// Brings the kept summaries up to date. It must be given the nodes in service in natural order, a page at a time.
pub(super) struct Renewal {
    unchanged: Peekable<vec::IntoIter<Arc<KeptSummary>>>,
    pub(super) renewed: KeptSummaries,
}

impl Renewal {
    pub(super) async fn begin(mut last: KeptSummaries, store: &Store) -> sqlx::Result<Self> {
        // It is read first, so that a write during the scrape is seen by the next one.
        let serial = store.last_serial().await?;
        let is_restored_backup = serial < last.serial;
        if is_restored_backup || last.all_read_at.is_none_or(|time| time.elapsed() > LONGEST_KEPT) {
            last = KeptSummaries { all_read_at: Some(Instant::now()), ..KeptSummaries::default() };
        } else if serial > last.serial {
            let changed: HashSet<String> =
                store.summarised_after(last.serial).await?.into_iter().collect();
            last.nodes.retain(|summary| !changed.contains(summary.name.as_str()));
        }
        let renewed = KeptSummaries { serial, nodes: Vec::with_capacity(last.nodes.len()), ..last };
        Ok(Self { unchanged: last.nodes.into_iter().peekable(), renewed })
    }

    /// The summary of each of the next nodes. Those that have changed, or are new, are read from the store.
    pub(super) async fn summaries_for(
        &mut self,
        lines: &[Line<'_>],
        store: &Store,
    ) -> sqlx::Result<&[Arc<KeptSummary>]> {
        let known =
            Vec::from_iter(lines.iter().map(|line| (&line.name, self.take_unchanged(&line.name))));
        let missing = Vec::from_iter(
            known.iter().filter(|(_, known)| known.is_none()).map(|(name, _)| *name),
        );
        let mut read =
            if missing.is_empty() { Default::default() } else { store.summaries(&missing).await? };
        let mut gauge = score_gauge();
        let mut new = |name: &NodeName| {
            Arc::new(KeptSummary::new(
                name.clone(),
                read.remove(name).unwrap_or_default(),
                &mut gauge,
            ))
        };
        let nodes = &mut self.renewed.nodes;
        nodes.extend(known.into_iter().map(|(name, known)| known.unwrap_or_else(|| new(name))));
        Ok(&nodes[nodes.len() - lines.len()..])
    }

    fn take_unchanged(&mut self, name: &NodeName) -> Option<Arc<KeptSummary>> {
        // A kept node that sorts before this one is no longer in service, so it is dropped.
        while self.unchanged.next_if(|known| known.name != *name && known.name < *name).is_some() {}
        self.unchanged.next_if(|known| known.name == *name)
    }
}
