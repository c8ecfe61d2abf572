//! What the leader keeps between passes, so that it reads only the nodes that have changed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use profiler_analysis::kubernetes::{Binding, Fleet, KnownNode};
use profiler_analysis::lifecycle::Happening;
use profiler_analysis::scheduling::Ranking;
use profiler_analysis::{Assessment, HealthChange, History};
use profiler_core::name::NodeName;
use profiler_core::node::{Node, Standing};

use crate::app::Shared;
use crate::store::{Closure, ROWS_AT_ONCE};

#[derive(Default)]
pub(super) struct FleetMemory {
    pub(super) assessment: Assessment,
    /// The stored version of the last assessment.
    pub(super) version: i64,
    /// The histories of the nodes in service. A retired node is here for one pass after each change to it.
    pub(super) histories: BTreeMap<NodeName, History>,
    /// Each node's binding as it was when its history was read, so that its binding and its labels agree.
    bindings: HashMap<NodeName, Binding>,
    /// The retired nodes. The labeller removes their labels, and notices when their Nodes return.
    retired: HashMap<NodeName, Arc<KnownNode>>,
}

impl FleetMemory {
    pub(super) async fn read(app: &Shared) -> sqlx::Result<Self> {
        let (assessment, version) = app.store.versioned().await?;
        let mut memory = Self { assessment, version, ..Self::default() };
        if app.config.kubernetes.labels {
            for names in app.store.node_names(true).await?.chunks(ROWS_AT_ONCE) {
                for row in app.store.node_rows(names).await? {
                    memory.note_retired(row.name.clone(), row.binding());
                }
            }
        }
        memory.read_nodes(app, app.store.node_names(false).await?).await?;
        Ok(memory)
    }

    /// Reads these nodes again. A name that the database does not have is forgotten.
    pub(super) async fn read_nodes(
        &mut self,
        app: &Shared,
        mut names: Vec<NodeName>,
    ) -> sqlx::Result<()> {
        names.sort();
        names.dedup();
        for names in names.chunks(ROWS_AT_ONCE) {
            for name in names {
                self.histories.remove(name);
                self.bindings.remove(name);
                self.retired.remove(name);
            }
            let unknown = names.iter().filter(|name| !self.assessment.nodes.contains_key(name));
            for (node, health) in app.store.stored_nodes(&Vec::from_iter(unknown.cloned())).await? {
                self.assessment.add_stored(node, health);
            }
            let rows = app.store.node_rows(names).await?;
            let histories = app.store.histories(&rows, &app.config.grouping).await?;
            for (row, history) in rows.into_iter().zip(histories) {
                self.bindings.extend(row.binding().map(|binding| (row.name.clone(), binding)));
                self.histories.insert(row.name, history);
            }
        }
        Ok(())
    }

    /// What these changes mean for the nodes' life cycles.
    pub(super) async fn happenings(
        &self,
        app: &Shared,
        changes: &[(NodeName, HealthChange)],
    ) -> sqlx::Result<Vec<(NodeName, Happening<'static>)>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let in_slurm = app.store.slurm_states().await?;
        let closures = in_slurm.closures();
        let is_out = |name: &NodeName| {
            closures.find(name.as_str()) == Some(Closure::DrainedForFault)
                || self.bindings.get(name).is_some_and(|binding| binding.tainted)
                || self.histories.get(name).is_some_and(|history| history.out_of_service.is_some())
        };
        Ok(changes
            .iter()
            .map(|(name, change)| (name.clone(), change.happening(is_out(name))))
            .collect())
    }

    /// Reads where a pass has left these nodes in their life cycles. The labeller must learn that together with
    /// their health, or it would lift a taint for a moment.
    pub(super) async fn read_service(
        &mut self,
        app: &Shared,
        names: &[NodeName],
    ) -> sqlx::Result<()> {
        for names in names.chunks(ROWS_AT_ONCE) {
            for row in app.store.node_rows(names).await? {
                let out = row.out_of_service();
                self.histories.entry(row.name).and_modify(|history| history.out_of_service = out);
            }
        }
        Ok(())
    }

    /// Keeps an assessment that has just been stored, and sets its retired nodes aside.
    pub(super) fn go_on_from(&mut self, assessment: Assessment) {
        (self.assessment, self.version) = (assessment, self.version + 1);
        self.histories.values_mut().for_each(|history| history.is_just_accepted = false);
        let retired = Vec::from_iter(self.histories.extract_if(.., |_, history| history.retired));
        for (name, _) in retired {
            self.assessment.nodes.remove(&name);
            self.assessment.health.remove(&name);
            let binding = self.bindings.remove(&name);
            self.note_retired(name, binding);
        }
    }

    fn note_retired(&mut self, name: NodeName, binding: Option<Binding>) {
        let mut known =
            KnownNode::from(&Node { standing: Standing::Retired, ..Node::new(name.clone()) });
        known.binding = binding;
        self.retired.insert(name, Arc::new(known));
    }

    pub(super) async fn for_labeller(&self, app: &Shared) -> sqlx::Result<Fleet> {
        let (mut addresses, heard_at) =
            (app.store.addresses().await?, app.store.last_heard().await?);
        let known = |node: &Node| {
            let mut known = KnownNode::from(node);
            known.addresses = addresses.remove(node.name.as_str()).unwrap_or_default();
            known.binding = self.bindings.get(&node.name).cloned();
            known.note_service(
                self.histories
                    .get(&node.name)
                    .and_then(|history| history.out_of_service.as_deref()),
            );
            known.heard_at = heard_at.get(node.name.as_str()).copied();
            Arc::new(known)
        };
        Ok(Fleet {
            nodes: self
                .assessment
                .nodes
                .values()
                .map(known)
                .chain(self.retired.values().cloned())
                .collect(),
            by_instance_type: self.assessment.labels_by_instance_type(),
            ranking: Ranking::of(self.assessment.all_groups()),
            has_inherited: self.assessment.has_inherited(),
        })
    }
}
