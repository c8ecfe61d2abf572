//! What an agent's checks have found, which need no benchmark.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::bounds::{self, Invalid};
use crate::inventory::Inventory;
use crate::name::NodeName;

pub const MAX_PROBLEMS: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"node": "example-node", "inventory": {}}))]
pub struct CheckReport {
    pub node: NodeName,
    /// The hardware that the node has now. The server remembers what it had.
    pub inventory: Inventory,
    /// What is wrong, by the name of the check that found it.
    #[serde(default)]
    pub problems: BTreeMap<String, String>,
    /// Why a check could not run, by its name. What such a check found before still stands.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unchecked: BTreeMap<String, String>,
    /// The hardware errors since the node started, each under a name that tells its kind and its part.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub errors: BTreeMap<String, HardwareError>,
    /// Any text that changes when the node starts again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot_id: Option<String>,
    /// Any text that names this report. The agent repeats it with its load, and so learns if the server loses the report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// Something that happened, which no later check can see repaired.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct HardwareError {
    pub text: String,
    /// A number that grows when the error happens again, such as the uptime of the latest one.
    #[serde(default)]
    pub occurrence: u64,
}

impl CheckReport {
    /// A report of checks that have all passed.
    pub fn new(node: NodeName, inventory: Inventory) -> Self {
        let (problems, unchecked, errors) = Default::default();
        Self { node, inventory, problems, unchecked, errors, boot_id: None, digest: None }
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        for (field, texts) in [("problems", &self.problems), ("unchecked", &self.unchecked)] {
            bounds::length(field, texts.len(), MAX_PROBLEMS)?;
            bounds::names(field, texts.keys())?;
            bounds::messages(field, texts.values())?;
        }
        bounds::length("errors", self.errors.len(), MAX_PROBLEMS)?;
        bounds::names("errors", self.errors.keys())?;
        bounds::messages("errors", self.errors.values().map(|error| &error.text))?;
        bounds::names("boot_id", &self.boot_id)?;
        bounds::names("digest", &self.digest)?;
        self.inventory.validate()
    }
}
