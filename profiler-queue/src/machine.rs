//! The nodes, and the ways of choosing among them.

use crate::Size;

/// A uniform machine is cut into at most this many nodes, where it matters which a job has.
const MOST_UNIFORM_NODES: i64 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub size: Size,
    /// The speed of one core, in any unit.
    pub speed: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// Nodes in the order of their names.
    #[default]
    FirstFit,
    /// The fullest node that holds the job, or else the emptiest nodes.
    BestFit,
    /// The fastest nodes, except that a job which must take a slower one spares the fast.
    SpeedAware,
}

impl Placement {
    pub const ALL: [Self; 3] = [Self::FirstFit, Self::BestFit, Self::SpeedAware];

    pub fn name(self) -> &'static str {
        ["first-fit", "best-fit", "speed-aware"][self as usize]
    }
}

/// What a job holds on each of its nodes.
type Allocation = Vec<(usize, Size)>;

#[derive(Clone, Debug)]
pub struct Machine {
    /// The nodes' speeds are relative to that of the average core.
    pub(crate) nodes: Vec<Node>,
    pub placement: Placement,
}

impl Machine {
    pub fn new(mut nodes: Vec<Node>) -> Self {
        let weighted = |speed: fn(&Node) -> f64| {
            nodes.iter().map(|node| node.size.cpus as f64 * speed(node)).sum::<f64>()
        };
        let average = weighted(|node| node.speed) / weighted(|_| 1.0);
        nodes.iter_mut().for_each(|node| node.speed /= average);
        Self { nodes, placement: Placement::default() }
    }

    pub fn uniform(size: Size) -> Self {
        let count = size.cpus.clamp(1, MOST_UNIFORM_NODES);
        let share = |total: i64, index: i64| total / count + i64::from(index < total % count);
        Self::new(
            (0..count)
                .map(|index| Node {
                    size: Size { cpus: share(size.cpus, index), gpus: share(size.gpus, index) },
                    speed: 1.0,
                })
                .collect(),
        )
    }

    pub fn size(&self) -> Size {
        self.nodes.iter().fold(Size::default(), |total, node| total + node.size)
    }

    /// The slowest and the fastest node's speed, where the average core's is 1.
    pub fn speeds(&self) -> (f64, f64) {
        self.nodes
            .iter()
            .fold((f64::MAX, 0.0), |(low, high), node| (low.min(node.speed), high.max(node.speed)))
    }

    /// A job runs at the speed of its slowest node.
    pub(crate) fn speed_of(&self, allocation: &[(usize, Size)]) -> f64 {
        allocation.iter().map(|&(node, _)| self.nodes[node].speed).fold(f64::MAX, f64::min)
    }

    /// Chooses from what is `free` on each node, which must be enough.
    pub(crate) fn place(&self, size: Size, free: &[Size]) -> Allocation {
        let with_room = (0..free.len()).filter(|&node| free[node] != Size::default());
        if self.placement == Placement::FirstFit {
            return take(size, free, with_room);
        }
        let mut order: Vec<usize> = with_room.collect();
        let speed = |node: &usize| self.nodes[*node].speed;
        if self.placement == Placement::BestFit {
            order.sort_by_key(|&node| {
                if size.fits(free[node]) { (0, free[node].cpus) } else { (1, -free[node].cpus) }
            });
        } else {
            order.sort_by(|a, b| speed(b).total_cmp(&speed(a)));
            let best = self.speed_of(&take(size, free, order.iter().copied()));
            order.retain(|node| speed(node) >= best);
            order.reverse();
        }
        take(size, free, order.into_iter())
    }
}

/// Takes from the nodes in `order`: first from those that give the job GPUs, and then from the rest.
fn take(mut wanted: Size, free: &[Size], order: impl Iterator<Item = usize> + Clone) -> Allocation {
    let mut allocation = Allocation::new();
    for for_gpus in [true, false] {
        let with_gpus = allocation.len();
        for node in order.clone() {
            if (if for_gpus { wanted.gpus } else { wanted.cpus }) == 0 {
                break;
            }
            let part = Size {
                cpus: wanted.cpus.min(free[node].cpus),
                gpus: wanted.gpus.min(free[node].gpus),
            };
            let is_of_use = if for_gpus {
                part.gpus > 0
            } else {
                part.cpus > 0 && allocation[..with_gpus].iter().all(|(taken, _)| *taken != node)
            };
            if is_of_use {
                wanted = wanted - part;
                allocation.push((node, part));
            }
        }
    }
    allocation
}
