//! Readings of sensors outside the nodes, such as a room's temperature.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::bounds::{self, Invalid, check};
use crate::load::MAX_BATCH;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reading {
    #[schema(example = "machine room")]
    pub name: String,
    #[schema(example = 21.5)]
    pub value: f64,
    #[serde(default)]
    #[schema(example = "celsius")]
    pub unit: String,
    /// When the reading was taken; by default, when it arrives. A repeat is recognised only if it has a time.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub taken_at: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Readings {
    pub readings: Vec<Reading>,
}

impl Readings {
    pub fn validate(&self) -> Result<(), Invalid> {
        check(self.readings.len() <= MAX_BATCH, || {
            format!("send at most {MAX_BATCH} readings at once")
        })?;
        for Reading { name, unit, taken_at, value } in &self.readings {
            bounds::names("a reading", [name, unit])?;
            bounds::numbers("value", [*value], -1e21..=1e21)?;
            // InfluxDB's line protocol cannot carry these.
            let is_plain = |text: &str| !text.contains(|c: char| c.is_control() || c == '\\');
            let rule = || {
                format!(
                    "{name:?}: a reading needs a name, and name and unit must hold no backslash or control character"
                )
            };
            check(!name.is_empty() && is_plain(name) && is_plain(unit), rule)?;
            bounds::times(*taken_at)?;
        }
        Ok(())
    }
}
