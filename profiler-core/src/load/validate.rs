//! The bounds of a load report.

use super::{Action, AgentState, LoadReport, MAX_BATCH, MAX_USERS, Sample};
use crate::bounds::{self, Checked, Invalid, MAX_CORES, check};
use crate::identity::MAX_HARDWARE_ADDRESSES;

const MAX_INTERVAL_S: f64 = 3600.0;
const DAY_S: f64 = 86_400.0;
const MAX_OWNERS: usize = 256;
const MAX_LOGGED_IN: usize = 1000;
const MAX_PROGRAMS: usize = 32;
const MAX_GPUS: usize = 256;
const MAX_SENSORS: usize = 64;

/// The server adds a sample to the totals of each name in it, for each five minutes that it covers.
/// A few bytes can ask for many such additions, so their number has a bound of its own.
const MAX_ADDITIONS: usize = 50_000;

impl LoadReport {
    pub fn validate(&self) -> Result<(), Invalid> {
        let batch = self.samples.len().max(self.actions.len());
        check(batch <= MAX_BATCH, || {
            format!("a report holds at most {MAX_BATCH} samples and as many actions")
        })?;
        bounds::times(self.sent_at)?;
        self.agent.validate()?;
        for action in &self.actions {
            check(action.node == self.node, || "an action names another node".into())?;
            action.validate()?;
        }
        self.samples.iter().try_for_each(Sample::validate)?;
        let additions = self.samples.iter().map(|sample| {
            let of_users: usize = sample.users.iter().map(|user| 1 + user.groups.len()).sum();
            (1 + sample.seconds as usize / 300) * (1 + self.agent.owners.len() + of_users)
        });
        check(additions.sum::<usize>() <= MAX_ADDITIONS, || {
            format!(
                "the samples' five-minute steps, times their users, groups and owners, must be at \
                 most {MAX_ADDITIONS}: send fewer at once"
            )
        })
    }
}

impl AgentState {
    fn validate(&self) -> Checked {
        bounds::numbers("interval_s", [self.interval_s], 0.0..=MAX_INTERVAL_S)?;
        bounds::numbers("site_benchmarks_s", [self.site_benchmarks_s], 0.0..=DAY_S)?;
        bounds::name_list("owners", &self.owners, MAX_OWNERS)?;
        bounds::messages("profile_basis", &self.profile_basis)?;
        bounds::names("machine_id", &self.machine.machine_id)?;
        bounds::names("serial", &self.machine.serial)?;
        bounds::name_list(
            "hardware_addresses",
            &self.machine.hardware_addresses,
            MAX_HARDWARE_ADDRESSES,
        )?;
        bounds::names("checks_digest", &self.checks_digest)?;
        let of_network = self.network.iter().flat_map(|readiness| &readiness.obstacle);
        let of_burn_in = self.burn_in.iter().flat_map(|readiness| &readiness.obstacle);
        bounds::messages("obstacle", self.obstacle.iter().chain(of_network).chain(of_burn_in))
    }
}

impl Action {
    fn validate(&self) -> Checked {
        bounds::times([self.time])?;
        bounds::names("an action", [&self.user, &self.program])?;
        bounds::messages("outcome", [&self.outcome])?;
        bounds::numbers("cpu_percent", [self.cpu_percent], 0.0..=100.0 * MAX_CORES)
    }
}

impl Sample {
    fn validate(&self) -> Checked {
        bounds::times([self.taken_at])?;
        bounds::numbers("seconds", [self.seconds], 0.0..=DAY_S)?;
        bounds::numbers("usable_cores", [self.usable_cores], 0.001..=MAX_CORES)?;
        bounds::numbers("cores_used", [self.cores_used], 0.0..=self.usable_cores)?;
        bounds::numbers("load_average", self.load_average, 0.0..=1e7)?;
        bounds::sizes("memory_total_bytes", self.memory_total_bytes)?;
        bounds::sizes("memory_free_bytes", self.memory_free_bytes)?;
        let traffic = self.disk.iter().chain(&self.network);
        bounds::sizes("disk or network", traffic.flat_map(|rates| [rates.read, rates.written]))?;
        for (field, readings, range) in
            [("pressure", &self.pressure, 0.0..=1.0), ("celsius", &self.celsius, -1e3..=1e3)]
        {
            bounds::length(field, readings.len(), MAX_SENSORS)?;
            bounds::names(field, readings.keys())?;
            bounds::numbers(field, readings.values().copied(), range)?;
        }
        bounds::name_list("logged_in", &self.logged_in, MAX_LOGGED_IN)?;
        bounds::length("users", self.users.len(), MAX_USERS)?;
        for user in &self.users {
            bounds::names("users", [&user.name])?;
            bounds::numbers("cpu_percent", [user.cpu_percent], 0.0..=100.0 * MAX_CORES)?;
            bounds::sizes("memory_bytes", [user.memory_bytes])?;
            bounds::name_list("programs", &user.programs, MAX_PROGRAMS)?;
            bounds::name_list("groups", &user.groups, MAX_OWNERS)?;
        }
        bounds::length("gpus", self.gpus.len(), MAX_GPUS)?;
        for gpu in &self.gpus {
            bounds::numbers("utilisation", gpu.utilisation, 0.0..=1.0)?;
            bounds::sizes("memory_used_bytes", gpu.memory_used_bytes)?;
            bounds::names("gpus", &gpu.id)?;
            bounds::name_list("a GPU's users", &gpu.users, MAX_USERS)?;
        }
        self.power.iter().try_for_each(|power| {
            bounds::messages("covers", [&power.covers])?;
            let watts = power.measured_watts.into_iter().chain(power.estimated_watts);
            bounds::numbers("watts", watts, 0.0..=1e7)
        })
    }
}
