//! The weight and the features of a Slurm node. Slurm fills the nodes with the lowest weight first.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::name::GroupName;

/// Slurm's weight for a node that is given none.
pub const DEFAULT_WEIGHT: u32 = 1;

/// Room between groups for a site's own adjustments.
const WEIGHT_STEP: usize = 10;

/// Since Slurm 25.05, this file beside `slurm.conf` turns a topology on whatever `TopologyPlugin` says.
pub const TOPOLOGY_FILE: &str = "topology.yaml";

/// Whether this value of `TopologyPlugin` places jobs by the network. Releases have had several names for the
/// plugin that does not.
pub fn is_topology_plugin(value: &str) -> bool {
    !["", "none", "default", "flat"].contains(&value.trim_start_matches("topology/"))
}

/// Whether a node's `Gres`, such as `gpu:a100:4,shard:8`, has GPUs.
pub fn has_gpus(gres: &str) -> bool {
    let mut kinds = gres.split(',').filter_map(|one| one.split(':').next());
    kinds.any(|kind| kind.eq_ignore_ascii_case("gpu"))
}

/// Which groups Slurm should fill first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FillOrder {
    Fast,
    Slow,
}

impl FillOrder {
    pub const ALL: [Self; 2] = [Self::Fast, Self::Slow];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Slow => "slow",
        }
    }
}

/// A node as the site has configured it.
#[derive(Clone, Copy, Debug)]
pub struct SiteNode {
    pub weight: u32,
    pub has_gpus: bool,
}

/// What the profiles say of a grouped node.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rank {
    /// How many groups have faster CPUs than the node has.
    pub faster_groups: usize,
    pub is_degraded: bool,
}

/// What a collector needs to know to steer jobs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FleetRanks {
    /// How many groups there are.
    pub groups: usize,
    /// The nodes that have a group.
    pub nodes: BTreeMap<String, RankedNode>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RankedNode {
    pub group: GroupName,
    #[serde(flatten)]
    pub rank: Rank,
}

/// Each of the site's weights gets a band of its own. In a band come the nodes without GPUs by group, then those
/// with GPUs, and then the degraded ones.
#[derive(Debug)]
pub struct Weights {
    of_the_site: BTreeSet<u32>,
    groups: usize,
    first: FillOrder,
}

impl Weights {
    /// Returns `None` for a site with a topology plugin, whose placement any weight would override.
    pub fn new(
        of_the_site: BTreeSet<u32>,
        has_topology: bool,
        groups: usize,
        first: FillOrder,
    ) -> Option<Self> {
        (!has_topology).then_some(Self { of_the_site, groups, first })
    }

    fn band(&self, node: SiteNode) -> usize {
        let width = ((2 * self.groups + 3) * WEIGHT_STEP).next_multiple_of(100);
        self.of_the_site.range(..node.weight).count() * width
    }

    pub fn of_grouped(&self, node: SiteNode, rank: Rank) -> usize {
        let order = match self.first {
            FillOrder::Fast => rank.faster_groups,
            FillOrder::Slow => self.groups - 1 - rank.faster_groups,
        };
        let place = match (rank.is_degraded, node.has_gpus) {
            (true, _) => 2 * self.groups + 1,
            (false, true) => self.groups + 1 + order,
            (false, false) => order,
        };
        self.band(node) + (place + 1) * WEIGHT_STEP
    }

    /// The weight that puts a node after the grouped ones of its sort, and before the degraded ones.
    pub fn after_grouped(&self, node: SiteNode) -> usize {
        let place = if node.has_gpus { 2 * self.groups } else { self.groups - 1 };
        self.band(node) + (place + 1) * WEIGHT_STEP + WEIGHT_STEP / 2
    }

    /// In an export, a node in no group gets a weight only where the site's own could put it in another band, or before the
    /// nodes without GPUs.
    pub fn of_ungrouped(&self, node: SiteNode) -> Option<usize> {
        let band = self.band(node);
        if node.has_gpus {
            return Some(band + (self.groups + 1) * WEIGHT_STEP);
        }
        (self.of_the_site.len() > 1 && (band > 0 || node.weight != DEFAULT_WEIGHT))
            .then_some(band + 1)
    }
}

/// A node's features, with its group among them.
#[derive(Debug, PartialEq)]
pub struct Features<'a> {
    pub all: Vec<&'a str>,
    /// The group, unless the site has that feature anyway. Only this may be removed later.
    pub added: Option<&'a str>,
}

impl<'a> Features<'a> {
    /// Puts `group` in place of the feature that was `added_before`, in a list with commas.
    pub fn with_group(current: &'a str, added_before: Option<&str>, group: &'a str) -> Self {
        let is_the_sites = |feature: &&str| !feature.is_empty() && Some(*feature) != added_before;
        let mut all = Vec::from_iter(current.split(',').map(str::trim).filter(is_the_sites));
        let added = (!all.contains(&group)).then_some(group);
        all.extend(added);
        Self { all, added }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CPU_NODE: SiteNode = SiteNode { weight: DEFAULT_WEIGHT, has_gpus: false };
    const GPU_NODE: SiteNode = SiteNode { has_gpus: true, ..CPU_NODE };
    const DEGRADED: Rank = Rank { faster_groups: 0, is_degraded: true };

    fn healthy(faster_groups: usize) -> Rank {
        Rank { faster_groups, is_degraded: false }
    }

    fn weights(of_the_site: &[u32], groups: usize, first: FillOrder) -> Weights {
        Weights::new(of_the_site.iter().copied().collect(), false, groups, first).unwrap()
    }

    #[test]
    fn nodes_with_gpus_come_after_the_others_and_degraded_ones_last_in_either_order() {
        let nodes = [
            (CPU_NODE, healthy(0)),
            (CPU_NODE, healthy(1)),
            (GPU_NODE, healthy(0)),
            (GPU_NODE, healthy(1)),
            (CPU_NODE, DEGRADED),
            (GPU_NODE, DEGRADED),
        ];
        let filling =
            |first| nodes.map(|(node, rank)| weights(&[1], 2, first).of_grouped(node, rank));
        assert_eq!(filling(FillOrder::Fast), [10, 20, 40, 50, 60, 60]);
        assert_eq!(filling(FillOrder::Slow), [20, 10, 50, 40, 60, 60]);
    }

    #[test]
    fn the_sites_own_order_wins_over_speed_and_health_with_any_number_of_groups() {
        let later = SiteNode { weight: 7, ..CPU_NODE };
        for groups in 1..50 {
            let weights = weights(&[1, 7], groups, FillOrder::Fast);
            let last_of_the_first_band = weights.of_grouped(GPU_NODE, DEGRADED);
            assert!(last_of_the_first_band < weights.of_grouped(later, healthy(0)), "{groups}");
            assert!(Some(last_of_the_first_band) < weights.of_ungrouped(later), "{groups}");
        }
    }

    #[test]
    fn an_ungrouped_node_gets_a_weight_only_where_its_own_would_misplace_it() {
        let heavy = SiteNode { weight: 500, ..CPU_NODE };
        let weight = |site: &[u32], node| weights(site, 2, FillOrder::Fast).of_ungrouped(node);
        assert_eq!(weight(&[1, 500], CPU_NODE), None);
        assert_eq!(weight(&[500], heavy), None);
        assert_eq!(weight(&[500, 600], heavy), Some(1));
        assert_eq!(weight(&[1], GPU_NODE), Some(30));
    }

    #[test]
    fn a_site_with_a_topology_gets_no_weights() {
        assert!(Weights::new([1].into(), true, 2, FillOrder::Fast).is_none());
    }

    #[test]
    fn the_group_replaces_only_the_feature_that_was_added_before() {
        for (current, added_before, all, added) in [
            ("", None, vec!["fast"], Some("fast")),
            ("ib, slow,ssd", Some("slow"), vec!["ib", "ssd", "fast"], Some("fast")),
            ("ib,fast", Some("fast"), vec!["ib", "fast"], Some("fast")),
            ("fast,slow", None, vec!["fast", "slow"], None),
        ] {
            let features = Features::with_group(current, added_before, "fast");
            assert_eq!(features, Features { all, added }, "{current}");
        }
    }
}
