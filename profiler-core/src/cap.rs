//! Chooses which degraded nodes go out of service, when only a limited number may.

/// A node that is out gives up its place only to one that is worse by this much. Two runs on one node differ by
/// less, so nodes that are about equally slow do not take turns.
const DISPLACING_MARGIN: f64 = 0.1;

pub struct Candidate<T> {
    pub node: T,
    /// The largest share of its speed or hardware that the node lacks. It is 1 for a failed check or benchmark.
    pub shortfall: f64,
    pub is_out: bool,
}

/// How many of this many nodes may be taken out of service at once. A small cluster may spare one.
pub fn most_out_of_service(share: f64, nodes: usize) -> usize {
    // The small addition keeps a product such as 0.29 * 100 from falling just short of 29.
    ((share * nodes as f64 + 1e-9) as usize).max(usize::from(share > 0.0))
}

/// The `most` worst nodes, and the others, which are spared. Equals keep their order.
pub fn worst_first<T>(
    candidates: impl IntoIterator<Item = Candidate<T>>,
    most: usize,
) -> [Vec<T>; 2] {
    let claim =
        |one: &Candidate<T>| one.shortfall + if one.is_out { DISPLACING_MARGIN } else { 0.0 };
    let mut candidates = Vec::from_iter(candidates);
    candidates.sort_by(|a, b| claim(b).total_cmp(&claim(a)));
    let mut nodes = candidates.into_iter().map(|candidate| candidate.node);
    [nodes.by_ref().take(most).collect(), nodes.collect()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_much_worse_node_takes_a_place_and_a_slightly_worse_one_does_not() {
        let choose = |shortfall| {
            let out = Candidate { node: "out", shortfall: 0.12, is_out: true };
            worst_first([Candidate { node: "new", shortfall, is_out: false }, out], 1)
        };
        assert_eq!(choose(0.7), [["new"], ["out"]]);
        assert_eq!(choose(0.15), [["out"], ["new"]]);
    }
}
