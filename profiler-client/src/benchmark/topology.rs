//! Which CPUs share a socket, and which should be as fast as each other.

use std::collections::BTreeMap;

use profiler_core::inventory::Inventory;
use profiler_core::profile::{DeviceScore, Warning, WarningKind};
use profiler_core::text::{count, percent};

use super::team::quantile;
use crate::inventory::siblings;
use crate::root::{CpuSet, Dir};

/// Another guest on a core's other thread takes up to this much of its speed, and shows in no counter.
pub(super) const LOST_TO_A_NEIGHBOUR: f64 = 0.45;

/// The smallest lag of a core that a short run reports. In a tenth of a second, interrupts alone can cause a good part
/// of it.
const SMALLEST_BRIEF_LAG: f64 = 0.2;

/// The lists hold indices into `cpus`.
pub(super) struct Topology {
    pub(super) cpus: Vec<u32>,
    /// CPUs of one design, whose cores run the same number of our threads.
    pub(super) classes: Vec<Vec<usize>>,
    /// The CPUs of each socket, by its number. It is empty unless there are several sockets.
    pub(super) sockets: BTreeMap<u32, Vec<usize>>,
    pub(super) is_virtual: bool,
}

fn places_by<K: Ord>(cpus: &[u32], key: impl Fn(u32) -> Option<K>) -> BTreeMap<K, Vec<usize>> {
    let mut places = BTreeMap::<K, Vec<usize>>::new();
    for (place, key) in cpus.iter().enumerate().filter_map(|(place, &cpu)| Some((place, key(cpu)?)))
    {
        places.entry(key).or_default().push(place);
    }
    places
}

impl Topology {
    pub(super) fn read(root: &Dir, inventory: &Inventory, cpus: &[u32]) -> Self {
        let (cpu, used) = (&inventory.cpu, CpuSet::from_iter(cpus.iter().copied()));
        let class = |id| {
            let design = cpu.classes.iter().position(|class| class.cpus.contains(&id));
            Some((design, siblings(root, id).intersection(&used).count()))
        };
        let is_virtual = inventory.system.hypervisor.is_some();
        // A hypervisor makes sockets up, unless it shows their memory too.
        let are_real = cpu.sockets > Some(1) && (!is_virtual || cpu.numa_nodes >= cpu.sockets);
        let socket = |id| {
            let file = format!("sys/devices/system/cpu/cpu{id}/topology/physical_package_id");
            root.number(&file).filter(|_| are_real)
        };
        let sockets = Some(places_by(cpus, socket)).filter(|sockets| sockets.len() > 1);
        Self {
            cpus: cpus.into(),
            classes: places_by(cpus, class).into_values().collect(),
            sockets: sockets.unwrap_or_default(),
            is_virtual,
        }
    }

    /// A socket's model is its number of CPUs, since only sockets with as many are comparable.
    pub(super) fn by_socket(&self, rates: &[f64]) -> Vec<DeviceScore> {
        let device = |(number, places): (&u32, &Vec<usize>)| DeviceScore {
            id: format!("socket {number}"),
            value: places.iter().map(|&place| rates[place]).sum(),
            model: Some(count(places.len(), "CPU")),
            under_load: None,
        };
        self.sockets.iter().map(device).collect()
    }

    /// For each CPU, its rate as a share of the median of its class.
    pub(super) fn against_class(&self, rates: &[f64]) -> Vec<f64> {
        let mut shares = vec![1.0; rates.len()];
        for class in &self.classes {
            let usual = quantile(&mut Vec::from_iter(class.iter().map(|&place| rates[place])), 0.5);
            class.iter().for_each(|&place| shares[place] = rates[place] / usual);
        }
        shares
    }

    /// Names the slowest CPU of a short run, if it lags.
    pub(super) fn slow_core(&self, rates: &[f64]) -> Option<Warning> {
        let shares = self.against_class(rates).into_iter().zip(&self.cpus);
        let (share, cpu) = shares.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let limit = if self.is_virtual { LOST_TO_A_NEIGHBOUR } else { SMALLEST_BRIEF_LAG };
        let lag = percent(1.0 - share);
        (1.0 - share > limit).then(|| {
            WarningKind::SlowCore
                .because(format!("CPU {cpu} is {lag} slower than the others of its class"))
        })
    }
}

#[cfg(test)]
mod tests {
    use profiler_core::inventory::{CoreClass, Cpu};

    use super::*;

    #[test]
    fn sockets_are_added_up_and_a_core_is_compared_only_with_its_class() {
        let files = [(0, "0"), (1, "3"), (2, "0"), (3, "3")].map(|(cpu, socket)| {
            (format!("sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id"), socket)
        });
        let (_kept, root) =
            crate::root::fixture(&files.each_ref().map(|(file, text)| (&**file, *text)));
        let classes =
            [[0, 1], [2, 3]].map(|cpus| CoreClass { cpus: cpus.into(), ..CoreClass::default() });
        let cpu = Cpu { sockets: Some(2), classes: classes.into(), ..Cpu::default() };
        let mut inventory = Inventory { cpu, ..Inventory::default() };
        let topology = Topology::read(&root, &inventory, &[1, 2, 3, 0]);
        let sockets = topology.by_socket(&[10.0, 5.0, 4.5, 10.0]);
        let sockets = Vec::from_iter(sockets.iter().map(|socket| (&*socket.id, socket.value)));
        assert_eq!(sockets, [("socket 0", 15.0), ("socket 3", 14.5)]);
        assert_eq!(topology.slow_core(&[10.0, 5.0, 4.5, 10.0]), None);
        let warning = topology.slow_core(&[10.0, 5.0, 5.0, 7.0]).unwrap();
        assert_eq!(warning.message, "CPU 0 is 30% slower than the others of its class");
        inventory.system.hypervisor = Some("kvm".into());
        assert!(Topology::read(&root, &inventory, &[0, 1]).sockets.is_empty());
    }
}
