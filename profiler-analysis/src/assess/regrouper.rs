//! Keeps a large fleet's assessment up to date, at a cost that follows what has changed.
//!
//! Most profiles only confirm what is known. Such a node is assessed on its own, against what the last
//! pass over the whole fleet found. Any other change starts a new pass.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter;
use std::mem::take;
use std::sync::Arc;

use profiler_core::Time;
use profiler_core::event::NewEvent;
use profiler_core::label::{LabelChange, Labels};
use profiler_core::name::{GroupName, NodeName};
use profiler_core::node::{Node, Standing};
use rayon::prelude::*;

use super::health::{Subject, TwinKey};
use super::nodes::FleetContext;
use super::stored::StoredNode;
use super::{Assessment, NODES_A_THREAD, RenameError, changes, events};
use crate::{History, Settings};

/// A pass over the fleet also starts once one in this many nodes of a kind has a new profile. Fewer cannot
/// move a median by much. In a kind with fewer nodes than this, every profile starts a pass.
const TWINS_FOR_EACH_DEFERRED: usize = 50;

/// So many nodes are assessed side by side. Their updates wait in memory until they are asked for.
const NODES_AT_ONCE: usize = 4 * NODES_A_THREAD;

/// A node whose stored assessment must be replaced.
pub struct NodeUpdate {
    pub node: Node,
    pub changes: Vec<LabelChange>,
    pub events: Vec<NewEvent>,
}

/// A node's labels and scores in a compact form, which is enough to tell whether they have changed.
struct Shortened {
    /// Most nodes of a group have the same.
    labels: Arc<Labels>,
    /// It is `None` if the node must be stored again, whatever its scores.
    scores_digest: Option<u64>,
}

/// It holds the nodes that are in service. A retired one is dropped once it has been assessed.
#[derive(Default)]
pub struct Regrouper {
    /// Its nodes have no scores and no labels.
    assessment: Assessment,
    /// The one before the last pass, without its nodes.
    previous: Assessment,
    shortened: HashMap<NodeName, Shortened>,
    label_sets: HashSet<Arc<Labels>>,
    histories: BTreeMap<NodeName, History>,
    /// It is `None` while a pass is due.
    context: Option<FleetContext>,
    deferred_by_kind: HashMap<TwinKey, usize>,
    /// The nodes that have yet to be assessed.
    queue: BTreeSet<NodeName>,
    /// The updates that have been worked out, and have yet to be handed on, with the digests of their scores.
    assessed: VecDeque<(NodeUpdate, u64)>,
}

fn scores_digest(node: &Node) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (metric, score) in &node.scores {
        let figures = [Some(score.value), Some(score.normal), score.twins]
            .map(|figure| figure.map(f64::to_bits));
        (metric.as_str(), figures, score.taken_at, &score.unit).hash(&mut hasher);
        if !(score.warnings.is_empty() && score.devices.is_empty()) {
            format!("{:?}{:?}", score.warnings, score.devices).hash(&mut hasher);
        }
    }
    hasher.finish()
}

impl Regrouper {
    /// It goes on from a stored assessment, whose nodes follow through [`Self::restore`].
    pub fn new(assessment: Assessment) -> Self {
        Self { assessment, ..Self::default() }
    }

    /// Its nodes have no scores and no labels: see [`Self::labelled_nodes`].
    pub fn assessment(&self) -> &Assessment {
        &self.assessment
    }

    /// They have no scores.
    pub fn labelled_nodes(&self) -> impl Iterator<Item = Node> {
        self.assessment.nodes.keys().filter_map(|name| self.last_assessment_of(name))
    }

    pub fn holds(&self, name: &NodeName) -> bool {
        self.shortened.contains_key(name)
    }

    pub fn restore(&mut self, stored: StoredNode) {
        let (is_current, node) = (stored.is_current_format(), self.assessment.learn_from(stored));
        let digest = is_current.then(|| scores_digest(&node));
        self.remember(node, digest);
    }

    /// With `must_store`, the node is among the updates even if its assessment stays the same.
    pub fn set_history(&mut self, name: NodeName, mut history: History, must_store: bool) {
        history.make_read_only();
        if let Some(shortened) = self.shortened.get_mut(&name).filter(|_| must_store) {
            shortened.scores_digest = None;
        }
        self.queue.insert(name.clone());
        self.histories.insert(name, history);
    }

    pub fn rename(
        &mut self,
        old: &GroupName,
        new: &GroupName,
        now: Time,
    ) -> Result<(), RenameError> {
        self.assessment.rename(old, new, now)?;
        // The labels that are kept aside still have the old name, so the next pass finds the changes.
        self.assessment.nodes.values_mut().for_each(|node| node.labels = Labels::new());
        self.ask_for_pass();
        Ok(())
    }

    pub fn ask_for_pass(&mut self) {
        self.context = None;
    }

    /// Takes in the new histories. If that needed a pass, it returns the events of whole kinds of machine,
    /// and the assessment has changed. The nodes then follow from [`Self::next_update`].
    pub fn regroup(&mut self, settings: &Settings, now: Time) -> Option<Vec<NewEvent>> {
        if self.context.is_some() && self.assessment.settings == *settings && self.defer_queue() {
            return None;
        }
        self.context = None;
        let (mut next, context) = self.assessment.survey(&self.histories, settings, now, true);
        next.nodes = take(&mut self.assessment.nodes);
        self.previous = std::mem::replace(&mut self.assessment, next);
        (self.context, self.queue) = (Some(context), self.histories.keys().cloned().collect());
        self.deferred_by_kind.clear();
        self.label_sets.retain(|labels| Arc::strong_count(labels) > 1);
        Some(events::of_kinds(&self.previous.kind_findings, &self.assessment.kind_findings))
    }

    /// What the node's assessment is after [`Self::regroup`].
    pub fn preview(&self, name: &NodeName) -> Option<Node> {
        let before = self.last_assessment_of(name);
        Some(self.context.as_ref()?.assess(
            name,
            self.histories.get(name)?,
            before.as_ref(),
            &self.assessment,
        ))
    }

    /// Call it until it gives `None`.
    pub fn next_update(&mut self, now: Time) -> Option<NodeUpdate> {
        while self.assessed.is_empty() && !self.queue.is_empty() && self.context.is_some() {
            let names =
                Vec::from_iter(iter::from_fn(|| self.queue.pop_first()).take(NODES_AT_ONCE));
            let names = names.par_iter().with_min_len(NODES_A_THREAD);
            self.assessed = names.filter_map(|name| self.update_of(name, now)).collect();
        }
        let (mut update, digest) = self.assessed.pop_front()?;
        let name = &update.node.name;
        if update.node.standing == Standing::Retired {
            self.histories.remove(name);
            self.assessment.nodes.remove(name);
            self.shortened.remove(name);
        } else {
            let scores = take(&mut update.node.scores);
            self.remember(update.node.clone(), Some(digest));
            update.node.scores = scores;
        }
        Some(update)
    }

    /// It is `None` if the node's stored assessment still holds.
    fn update_of(&self, name: &NodeName, now: Time) -> Option<(NodeUpdate, u64)> {
        let (history, before) = (self.histories.get(name)?, self.last_assessment_of(name));
        let mut node =
            self.context.as_ref()?.assess(name, history, before.as_ref(), &self.assessment);
        let (digest, scores) = (scores_digest(&node), take(&mut node.scores));
        if before.as_ref() == Some(&node)
            && self.shortened[name].scores_digest == Some(digest)
            && !history.retired
        {
            return None;
        }
        let changes = before.iter().flat_map(|before| {
            changes::between(&self.previous, &self.assessment, [before, &node], history, now)
        });
        let (changes, events) = (changes.collect(), events::between(before.as_ref(), &node));
        Some((NodeUpdate { node: Node { scores, ..node }, changes, events }, digest))
    }

    fn last_assessment_of(&self, name: &NodeName) -> Option<Node> {
        let labels = Labels::clone(&self.shortened.get(name)?.labels);
        Some(Node { labels, ..self.assessment.nodes.get(name)?.clone() })
    }

    fn remember(&mut self, mut node: Node, scores_digest: Option<u64>) {
        let labels = take(&mut node.labels);
        let labels = self.label_sets.get(&labels).cloned().unwrap_or_else(|| Arc::new(labels));
        if Arc::strong_count(&labels) == 1 {
            self.label_sets.insert(labels.clone());
        }
        node.scores = BTreeMap::new();
        self.shortened.insert(node.name.clone(), Shortened { labels, scores_digest });
        self.assessment.nodes.insert(node.name.clone(), node);
    }

    /// Says whether every node in the queue can do without a pass, and counts them as deferred.
    fn defer_queue(&mut self) -> bool {
        for name in &self.queue {
            let Some((kind, twins)) = self.routine_kind(name) else { return false };
            let deferred = self.deferred_by_kind.entry(kind).or_default();
            *deferred += 1;
            if *deferred * TWINS_FOR_EACH_DEFERRED > twins {
                return false;
            }
        }
        self.assessment.deferred.extend(self.queue.iter().cloned());
        true
    }

    /// The node's kind and its number of twins, if it is healthy and nothing but its latest scores has changed.
    fn routine_kind(&self, name: &NodeName) -> Option<(TwinKey, usize)> {
        let (fleet, before, after) =
            (&self.assessment, self.last_assessment_of(name)?, self.preview(name)?);
        let subject = Subject::of(name, self.histories.get(name)?, after.group.as_ref(), fleet)?;
        let twins_of = self.context.as_ref()?.twin_scores.twins_of(&subject);
        let twins =
            subject.track.latest_series(fleet.thorough_disks).map(|(metric, method, series)| {
                let is_ordinary = series.is_steady() && method == fleet.method(metric);
                twins_of(metric, method)
                    .filter(|twins| is_ordinary && twins.common_fall.is_none())
                    .map_or(0, |twins| twins.count)
            });
        let fewest_twins = twins.min()?;
        let is_routine = after.standing == Standing::Grouped
            && after.findings.is_empty()
            && !after.wants_repeat
            && fleet.suite.as_deref() == Some(subject.suite)
            && before == Node { scores: BTreeMap::new(), profiled_at: before.profiled_at, ..after };
        is_routine.then_some((subject.kind?, fewest_twins))
    }
}
