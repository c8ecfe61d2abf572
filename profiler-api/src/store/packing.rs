//! Stores a profile as its figures, and two parts that the node's other profiles mostly share.

use anyhow::Context;
use profiler_core::Time;
use profiler_core::profile::Profile;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::to_json;

pub(super) const ADD_PART: &str =
    "INSERT INTO profile_parts (node, digest, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";

/// Begins a statement whose rows are [`ProfileRow`]s, from `profiles p`.
macro_rules! select_profiles {
    ($rest:literal) => {
        concat!(
            "SELECT p.id, p.node, p.ordered_at, p.figures,
                    (SELECT body FROM profile_parts WHERE node = p.node AND digest = p.shape_part) AS shape,
                    (SELECT body FROM profile_parts WHERE node = p.node AND digest = p.inventory_part) AS inventory ",
            $rest
        )
    };
}
pub(super) use select_profiles;

/// What differs from one run to the next. It is a stored format, so it must never change.
#[derive(Serialize, Deserialize)]
struct Figures {
    /// Seconds since 1970, and nanoseconds.
    taken_at: Option<(i64, u32)>,
    /// In the order of the metrics' names: the value, the spread, and each device's value.
    scores: Vec<(f64, Option<f64>, Vec<f64>)>,
}

pub(super) struct Part {
    pub(super) digest: i64,
    pub(super) body: String,
}

impl Part {
    fn of(value: &impl Serialize) -> sqlx::Result<Self> {
        to_json(value).map(Self::of_text)
    }

    pub(super) fn of_text(body: String) -> Self {
        Self { digest: short_digest(&body), body }
    }
}

pub(super) fn short_digest(text: &str) -> i64 {
    let digest = Sha256::digest(text);
    i64::from_be_bytes(std::array::from_fn(|index| digest[index]))
}

pub(super) struct Packed {
    pub(super) figures: Vec<u8>,
    pub(super) shape: Part,
    pub(super) inventory: Option<Part>,
}

/// The scores in order of name, since the order of the metrics themselves changes when a release adds one.
fn scores_by_name(
    profile: &mut Profile,
) -> impl Iterator<Item = &mut profiler_core::profile::Score> {
    let mut scores = Vec::from_iter(&mut profile.scores);
    scores.sort_by(|a, b| a.0.as_str().cmp(b.0.as_str()));
    scores.into_iter().map(|(_, score)| score)
}

pub(super) fn pack(profile: &Profile) -> sqlx::Result<Packed> {
    let mut shape = profile.clone();
    let (taken_at, inventory) = (shape.taken_at.take(), shape.inventory.take());
    let scores = scores_by_name(&mut shape).map(|score| {
        let devices =
            score.devices.iter_mut().map(|device| std::mem::take(&mut device.value)).collect();
        (std::mem::take(&mut score.value), score.spread.take(), devices)
    });
    let figures = Figures {
        taken_at: taken_at.map(|time| (time.timestamp(), time.timestamp_subsec_nanos())),
        scores: scores.collect(),
    };
    Ok(Packed {
        figures: postcard::to_stdvec(&figures)
            .map_err(|error| sqlx::Error::Encode(error.into()))?,
        shape: Part::of(&shape)?,
        inventory: inventory.as_ref().map(Part::of).transpose()?,
    })
}

#[derive(sqlx::FromRow)]
pub(super) struct ProfileRow {
    pub(super) id: i64,
    pub(super) node: String,
    pub(super) ordered_at: Time,
    figures: Option<Vec<u8>>,
    shape: Option<String>,
    inventory: Option<String>,
}

impl ProfileRow {
    pub(super) fn bytes(&self) -> usize {
        self.shape.iter().chain(&self.inventory).map(String::len).sum()
    }

    /// The stored profile. An unreadable profile is left out, with a warning.
    pub(super) fn profile(&self) -> Option<Profile> {
        let warn = |error: &anyhow::Error| {
            tracing::warn!(
                "profile {}, of {}, cannot be read and is left out: {error}",
                self.id,
                self.node
            )
        };
        self.unpack().inspect_err(warn).ok()
    }

    fn unpack(&self) -> anyhow::Result<Profile> {
        let (figures, shape) =
            self.figures.as_ref().zip(self.shape.as_ref()).context("a part of it is missing")?;
        let (figures, mut profile): (Figures, Profile) =
            (postcard::from_bytes(figures)?, serde_json::from_str(shape)?);
        anyhow::ensure!(
            figures.scores.len() == profile.scores.len(),
            "it has the wrong number of figures"
        );
        for (score, (value, spread, devices)) in scores_by_name(&mut profile).zip(figures.scores) {
            (score.value, score.spread) = (value, spread);
            score.devices.iter_mut().zip(devices).for_each(|(device, value)| device.value = value);
        }
        profile.taken_at = figures
            .taken_at
            .and_then(|(seconds, nanoseconds)| Time::from_timestamp(seconds, nanoseconds));
        profile.inventory = self.inventory.as_deref().map(serde_json::from_str).transpose()?;
        Ok(profile)
    }
}
