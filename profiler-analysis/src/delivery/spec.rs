//! Reads a specification. An unknown key is an error, since a misspelt one would pass every node.

use std::time::Duration;

use humantime_serde::re::humantime;
use profiler_core::burn_in::check_period;
use profiler_core::delivery::Bound;
use profiler_core::metric::Catalogue;
use profiler_core::profile::SCORE_RANGE;
use profiler_core::text::{join, shortened};
use toml::{Table, Value};

use super::parts::{KEYS, Reading, RequiredValue, Requirement, Unit};

const MAX_SPEC_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
#[error("the specification is not valid: {0}")]
pub struct InvalidSpec(String);

pub struct Spec {
    pub(super) parts: Vec<Requirement>,
    pub(super) bounds: Vec<Bound>,
    /// An older profile or score is stale.
    pub(super) max_age: Duration,
    pub(super) burn_in: Option<Duration>,
}

impl Spec {
    pub fn parse(
        text: &str,
        catalogue: &Catalogue,
        default_max_age: Duration,
    ) -> Result<Self, InvalidSpec> {
        if text.len() > MAX_SPEC_BYTES {
            return Err(InvalidSpec("it is larger than 64 KiB".into()));
        }
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start);
            let number = text.get(..start).unwrap_or_default().matches('\n').count();
            let line = shortened(text.lines().nth(number).unwrap_or_default().trim(), 80);
            InvalidSpec(format!("line {} ({line}): {}", number + 1, error.message()))
        })?;
        let mut spec =
            Self { parts: Vec::new(), bounds: Vec::new(), max_age: default_max_age, burn_in: None };
        for (key, value) in &table {
            spec.add(key, value, catalogue)
                .map_err(|why| InvalidSpec(format!("{}: {why}", shortened(key, 80))))?;
        }
        spec.parts.sort_by_key(|part| KEYS.iter().position(|(key, _)| *key == part.key));
        spec.bounds.sort_by_key(|bound| bound.metric);
        Ok(spec)
    }

    fn add(&mut self, key: &str, value: &Value, catalogue: &Catalogue) -> Result<(), String> {
        match (key, KEYS.iter().find(|(known, _)| *known == key)) {
            (_, Some(&(key, Reading::Amount(unit, read)))) => {
                self.parts.push(Requirement {
                    key,
                    wanted: RequiredValue::Amount(unit, amount(unit, value)?, read),
                });
            }
            (_, Some(&(key, Reading::Texts(read)))) => {
                let words = value.as_str().filter(|text| text.contains(char::is_alphanumeric));
                let words = words.ok_or("it must be text in quotation marks, and not empty")?;
                self.parts.push(Requirement {
                    key,
                    wanted: RequiredValue::Words(words.trim().into(), read),
                });
            }
            ("max_age", _) => self.max_age = period(value)?,
            ("burn_in", _) => {
                self.burn_in = Some(check_period(period(value)?).map_err(|why| why.to_string())?);
            }
            ("scores", _) => {
                for (name, value) in
                    value.as_table().ok_or("it must be a table that begins with [scores]")?
                {
                    self.bounds.push(bound(name, value, catalogue)?);
                }
            }
            _ if catalogue.find(key).is_ok() => {
                return Err("a metric belongs below the line [scores]".into());
            }
            _ => {
                return Err(format!(
                    "there is no such key; the keys are {}, burn_in, max_age and [scores]",
                    join(KEYS.map(|(key, _)| key), ", ")
                ));
            }
        }
        Ok(())
    }
}

fn period(value: &Value) -> Result<Duration, &'static str> {
    let period = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
    period.ok_or("it must be a length of time, such as \"2h\" or \"14d\"")
}

fn bound(name: &str, value: &Value, catalogue: &Catalogue) -> Result<Bound, String> {
    if ["max_age", "burn_in"].contains(&name) || KEYS.iter().any(|(key, _)| *key == name) {
        return Err(format!("{name} belongs above the line [scores]"));
    }
    let metric = catalogue.find(name).map_err(|why| why.to_string())?;
    let spec = catalogue.spec(metric);
    let value = value
        .as_float()
        .or(value.as_integer().map(|whole| whole as f64))
        .filter(|value| SCORE_RANGE.contains(value));
    let value = value.ok_or_else(|| {
        format!("{name} must be a number above 0, with no unit or quotation marks")
    })?;
    Ok(Bound { metric, value, unit: spec.unit.into(), better: spec.better })
}

fn amount(unit: Unit, value: &Value) -> Result<f64, &'static str> {
    let with_unit =
        value.as_str().map(str::trim).filter(|text| text.ends_with(char::is_alphabetic));
    let size = |config: parse_size::Config, text: &str| {
        config.parse_size(text).ok().map(|bytes| bytes as f64)
    };
    match unit {
        Unit::Count | Unit::Transfers => value
            .as_integer()
            .filter(|count| *count >= 0)
            .map(|count| count as f64)
            .ok_or("it must be a whole number, with no quotation marks"),
        Unit::Memory => with_unit
            .and_then(|text| size(parse_size::Config::new().with_binary(), text))
            .ok_or("it must be a size with a unit, such as \"512G\""),
        Unit::Disk => with_unit
            .and_then(|text| size(parse_size::Config::new(), text))
            .ok_or("it must be a size with a unit, such as \"3.84TB\""),
        Unit::Link => {
            let bits = with_unit.filter(|text| !text.contains("B/")).and_then(|text| {
                let plain = ["bit/s", "b/s", "bps", "bit", "bE"]
                    .iter()
                    .find_map(|end| text.strip_suffix(end))
                    .unwrap_or(text);
                size(parse_size::Config::new(), plain).filter(|bits| *bits >= 1e6)
            });
            bits.map(|bits| bits / 1e6).ok_or("it must be a speed in bits, such as \"25 Gb/s\"")
        }
    }
}
