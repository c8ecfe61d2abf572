//! The kinds of machine in a fleet, and what each is worth.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::metric::Metric;
use crate::name::GroupName;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct HardwareReport {
    /// The metric that ranks the kinds.
    #[schema(value_type = Option<String>)]
    pub metric: Option<Metric>,
    /// The kinds with a price come first, best value first. The others follow, fastest first.
    pub kinds: Vec<MachineKind>,
    /// The prices whose name is that of no kind and no group.
    pub unused_prices: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct MachineKind {
    /// The kind's instance type, or else its hardware.
    pub name: String,
    /// How many of the kind's nodes are in service.
    pub nodes: usize,
    pub retired: usize,
    pub usable_cores: Option<f64>,
    /// The groups that the kind's nodes are in, commonest first.
    pub groups: Vec<GroupName>,
    /// The median of the kind's nodes' reliable baselines, those of retired nodes too.
    pub scores: BTreeMap<Metric, f64>,
    /// How far the kind's nodes differ, as a standard deviation over the score.
    pub spread: BTreeMap<Metric, f64>,
    /// The price of one node for an hour.
    pub price: Option<f64>,
    /// The score in the ranking metric, over the price.
    pub speed_per_price: Option<f64>,
    /// `cpu_single` over the price of one core: what a job of one thread gets for its money.
    pub core_speed_per_price: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Price {
    /// The name of a kind of machine, or of a group.
    #[schema(example = "m7i.2xlarge")]
    pub name: String,
    /// The price of one node for an hour, in any one currency.
    #[schema(example = 0.4)]
    pub price: f64,
    /// The cores of one node, for a kind whose nodes have no inventory.
    pub cores: Option<f64>,
}

impl Price {
    pub fn validate(&self) -> Result<(), String> {
        let is_sane = |number: f64| (1e-9..=1e12).contains(&number);
        match () {
            () if !is_sane(self.price) => {
                Err(format!("the price of {} must be above 0 and at most 1e12", self.name))
            }
            () if !self.cores.is_none_or(is_sane) => {
                Err(format!("the cores of {} must be above 0", self.name))
            }
            () => Ok(()),
        }
    }

    /// Letter case and spacing make no difference to a name.
    pub fn key(name: &str) -> String {
        crate::text::join(name.to_lowercase().split_whitespace(), " ")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Prices {
    pub prices: Vec<Price>,
}
