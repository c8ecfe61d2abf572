//! Carries out what admins ask of the labeller.

use profiler_core::api::Pruned;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::kubernetes::{LabellerReport, NodePatch};
use profiler_core::text::count;

use super::Labeller;
use crate::command::{Answer, LabelCommand};
use crate::kubernetes::approval::Approvals;
use crate::kubernetes::patch::{self, Request};
use crate::store::{Document, LabelControl, Queued};

/// The patches as they are shown, and as they are sent.
type Removals = (Vec<NodePatch>, Vec<Request>);

impl Labeller<'_> {
    pub(super) async fn carry_out(&self, queued: &Queued<LabelCommand>) -> sqlx::Result<()> {
        match &queued.command {
            LabelCommand::Confirm { plan } => self.confirm(queued, plan.as_deref()).await,
            LabelCommand::Prune { dry_run } => {
                self.prune(queued, *dry_run || self.app.config.kubernetes.dry_run).await
            }
        }
    }

    async fn confirm(
        &self,
        queued: &Queued<LabelCommand>,
        reviewed: Option<&str>,
    ) -> sqlx::Result<()> {
        let store = &self.app.store;
        let (control, mut approvals): (LabelControl, Approvals) =
            (store.document().await?, store.document().await?);
        let halt = store.document::<LabellerReport>().await?.halted;
        let (text, document) = if control.pruned {
            ("Labelling resumes.".into(), LabelControl { pruned: false }.replacement()?)
        } else if !approvals.is_halted() {
            return self
                .answer(queued, Answer::Done("No change is waiting to be confirmed.".into()))
                .await;
        } else if approvals.approve(reviewed) {
            let nodes =
                halt.map_or_else(|| "the Nodes".into(), |halt| count(halt.changing, "Node"));
            let dry_run = if self.app.config.kubernetes.dry_run {
                " This is a dry run, so nothing is written."
            } else {
                ""
            };
            (format!("Confirmed the change to {nodes}.{dry_run}"), approvals.replacement()?)
        } else {
            let refusal = "nothing was confirmed, since the halted change is not the one that you reviewed: \
                           look at it with `profiler labels`, and give its plan to `profiler labels confirm`";
            return self.answer(queued, Answer::Conflict(refusal.into())).await;
        };
        let event = NewEvent::new(EventKind::LabelsConfirmed, &text);
        store
            .complete(queued.answered(&Answer::Done(text), Some(event))?, &[document])
            .await
            .map(drop)
    }

    async fn prune(&self, queued: &Queued<LabelCommand>, dry_run: bool) -> sqlx::Result<()> {
        let (nodes, requests) = match self.removals() {
            Ok(Some(removals)) => removals,
            // The command waits until the Nodes have been listed.
            Ok(None) => return Ok(()),
            Err(cause) => {
                let refusal =
                    format!("nothing was removed, since Kubernetes cannot be reached: {cause}");
                return self.answer(queued, Answer::Unavailable(refusal)).await;
            }
        };
        let mut pruned = Pruned { dry_run, nodes, errors: Default::default() };
        if !dry_run {
            let text = format!(
                "Paused labelling, to remove our labels from {}.",
                count(requests.len(), "Node")
            );
            let start = queued.started(Some(NewEvent::new(EventKind::LabelsPruned, text)));
            if !self
                .app
                .store
                .complete(start, &[LabelControl { pruned: true }.replacement()?])
                .await?
            {
                return Ok(());
            }
            pruned.errors = self.patch(requests).await;
        }
        self.answer(queued, Answer::Pruned(pruned)).await
    }

    /// The patches that remove all that is ours, or why Kubernetes cannot be reached.
    fn removals(&self) -> Result<Option<Removals>, String> {
        let state = self.view.state();
        state.unreachable.clone().map_or(Ok(()), Err)?;
        Ok(state.nodes.as_ref().map(|cluster| {
            let nodes: Vec<_> = cluster.values().map(|seen| &seen.node).collect();
            let patches = profiler_analysis::kubernetes::prune(&nodes);
            let request = |patch: &NodePatch| {
                patch::request(patch, &cluster[&patch.node], &self.app.config.labels)
            };
            let requests = patches.iter().map(request).collect();
            (patches, requests)
        }))
    }

    /// Gives an answer that changes nothing else.
    async fn answer(&self, queued: &Queued<LabelCommand>, answer: Answer) -> sqlx::Result<()> {
        self.app.store.complete(queued.answered(&answer, None)?, &[]).await.map(drop)
    }
}
