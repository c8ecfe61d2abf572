//! Carries out what admins ask of the labeller.

use profiler_core::api::Pruned;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::kubernetes::{LabellerReport, NodePatch, PauseCause};
use profiler_core::text::count;

use super::Labeller;
use crate::command::{Answer, LabelCommand};
use crate::kubernetes::approval::Approvals;
use crate::kubernetes::cluster::KnownCluster;
use crate::kubernetes::patch::{self, Request};
use crate::kubernetes::pause::{self, LabelControl};
use crate::store::{Document, LabelWrites, Queued};

const NOT_THE_SAME: &str = "what waits is not the change that you reviewed, or the mode has changed: \
                            look at it with `profiler labels`, and give its plan to `profiler labels confirm`";

/// The patches as they are shown, and as they are sent.
type Removals = (Vec<NodePatch>, Vec<Request>);

impl Labeller<'_> {
    pub(super) async fn carry_out(&mut self, queued: &Queued<LabelCommand>) -> sqlx::Result<()> {
        let is_dry_run = self.app.config.kubernetes.dry_run;
        match &queued.command {
            LabelCommand::Confirm { dry_run, .. } if *dry_run != is_dry_run => {
                self.refuse(queued, NOT_THE_SAME).await
            }
            LabelCommand::Confirm { plan, .. } => self.confirm(queued, plan.as_deref()).await,
            LabelCommand::Prune { dry_run } => self.prune(queued, *dry_run || is_dry_run).await,
        }
    }

    async fn confirm(
        &mut self,
        queued: &Queued<LabelCommand>,
        reviewed: Option<&str>,
    ) -> sqlx::Result<()> {
        let (store, config) = (&self.app.store, &self.app.config);
        let dry_run = config.kubernetes.dry_run;
        let report: LabellerReport = store.document().await?;
        if report.paused.as_ref().is_some_and(|pause| pause.cause == PauseCause::OtherCluster) {
            return self.move_here(queued, reviewed).await;
        }
        let control: LabelControl = store.document().await?;
        let mut approvals = store.document::<Approvals>().await?.in_mode(dry_run);
        let (text, document) = match control.pause(&config.labels.prefix, dry_run) {
            Some(_) if dry_run => {
                let cause =
                    "this is a dry run, and labelling can be resumed only by a server that writes";
                return self.refuse(queued, cause).await;
            }
            Some(pause) if reviewed.is_none_or(|plan| plan == pause.plan) => {
                ("Labelling resumes.".into(), control.resumed().replacement()?)
            }
            None if !approvals.is_halted() => {
                let text = "No change is waiting to be confirmed.";
                return self.answer(queued, Answer::Done(text.into())).await;
            }
            None if approvals.approve(reviewed) => {
                let nodes = report
                    .halted
                    .map_or_else(|| "the Nodes".into(), |halt| count(halt.changing, "Node"));
                let effect = match dry_run {
                    true => {
                        " This is a dry run, so nothing is written, and a server that writes will ask again."
                    }
                    false => "",
                };
                (format!("Confirmed the change to {nodes}.{effect}"), approvals.replacement()?)
            }
            _ => return self.refuse(queued, NOT_THE_SAME).await,
        };
        let event = NewEvent::new(EventKind::LabelsConfirmed, &text);
        store
            .complete(queued.answered(&Answer::Done(text), Some(event))?, &[document])
            .await
            .map(drop)
    }

    /// Gives the database to the cluster that the server sees now. The admin must give the plan's id for that.
    async fn move_here(
        &mut self,
        queued: &Queued<LabelCommand>,
        plan: Option<&str>,
    ) -> sqlx::Result<()> {
        let (store, uid) = (&self.app.store, self.view.state().cluster_uid.clone());
        let dry_run = self.app.config.kubernetes.dry_run;
        let pause = pause::for_other_cluster(&store.document().await?, uid.as_ref(), dry_run);
        if plan != Some(&pause.plan) {
            let cause = "this would move the database to another cluster: \
                         read `profiler labels`, and give its plan to `profiler labels confirm`";
            return self.refuse(queued, cause).await;
        }
        let text = "The database now belongs to this cluster.";
        let event = NewEvent::new(EventKind::LabelsConfirmed, text);
        let known = KnownCluster { uid, ..KnownCluster::default() }.replacement()?;
        let done = queued.answered(&Answer::Done(text.into()), Some(event))?;
        self.is_cluster_recognised =
            store.complete(done, &[known, LabelWrites::default().replacement()?]).await?;
        Ok(())
    }

    async fn refuse(&self, queued: &Queued<LabelCommand>, cause: &str) -> sqlx::Result<()> {
        self.answer(queued, Answer::Conflict(format!("nothing was confirmed, since {cause}"))).await
    }

    async fn prune(&self, queued: &Queued<LabelCommand>, dry_run: bool) -> sqlx::Result<()> {
        let report: LabellerReport = self.app.store.document().await?;
        if report.paused.is_some_and(|pause| pause.cause == PauseCause::OtherCluster) {
            let refusal = "nothing was removed, since this is not the database's cluster: see `profiler labels`";
            return self.answer(queued, Answer::Conflict(refusal.into())).await;
        }
        let (nodes, requests) = match self.removals() {
            Ok(Some(removals)) => removals,
            // The command waits until the Nodes have been listed, and are known to be ours.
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
            let mut control: LabelControl = self.app.store.document().await?;
            control.pruned = true;
            if !self.app.store.complete(start, &[control.replacement()?]).await? {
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
        Ok(state.nodes.as_ref().filter(|_| self.is_cluster_recognised).map(|cluster| {
            let nodes: Vec<_> = cluster.values().map(|seen| &seen.node).collect();
            let patches = profiler_analysis::kubernetes::prune(&nodes, &self.app.config.labels);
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
