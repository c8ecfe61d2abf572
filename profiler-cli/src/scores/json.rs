//! Profiles as JSON: one, a list, a page of the API, or several of these in a row.

use anyhow::{Context, Result};
use profiler_core::profile::Profile;
use serde_json::{Deserializer, Value};

pub(super) fn read(text: &str) -> Result<Vec<Profile>> {
    let mut profiles = Vec::new();
    for value in Deserializer::from_str(text).into_iter::<Value>() {
        let mut value = value.context("it is not valid JSON")?;
        let items = match value.get_mut("profiles").map(Value::take).unwrap_or(value) {
            Value::Array(items) => items,
            single => vec![single],
        };
        for item in items {
            let place = format!("profile {}", profiles.len() + 1);
            let profile: Profile = serde_path_to_error::deserialize(item).context(place.clone())?;
            profile.validate().with_context(|| format!("{place} ({})", profile.node))?;
            profiles.push(profile);
        }
    }
    Ok(profiles)
}
