//! A history as bytes, from which it can be continued without reading its profiles again.

use super::History;
use crate::Settings;

/// A digest of the source code that builds a history, from `build.rs`. Any change to it voids the checkpoints.
const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");

impl History {
    /// All that decides a history apart from its profiles. A checkpoint is void when this differs.
    pub fn checkpoint_basis(settings: &Settings) -> String {
        let metrics = settings.catalogue.metrics().map(|metric| {
            (
                metric,
                settings.spec(metric).better,
                settings.noise(metric),
                settings.ignores_in_groups(metric),
            )
        });
        format!("{SOURCE_DIGEST} {} {:?}", settings.confirm_runs, Vec::from_iter(metrics))
    }

    /// A checkpoint holds what came of profiles and acceptances, and none of the public fields.
    pub fn to_checkpoint(&self) -> Option<Vec<u8>> {
        postcard::to_stdvec(self).ok()
    }

    pub fn from_checkpoint(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

/// Stores scores and warnings as JSON text. They leave out empty fields, which a checkpoint's binary format cannot do.
pub(super) mod as_json {
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(crate) fn serialize<S: Serializer>(
        value: &impl Serialize,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serde_json::to_vec(value).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        serde_json::from_slice(<&[u8]>::deserialize(deserializer)?)
            .map_err(serde::de::Error::custom)
    }
}
