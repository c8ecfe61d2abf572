//! The reasons that we give Slurm. Each ends with a checksum, so that an admin who adds a word makes it their own.

use profiler_core::text::{printable, shortened};
use sha2::{Digest, Sha256};

const MARK: &str = "cluster-profiler: ";
pub(super) const MAINTENANCE: &str = "maintenance: ";
const LONGEST: usize = 200;

/// The text as Slurm will keep it. `scontrol` strips double quotes, and `sacct` parts its columns with bars.
pub(super) fn text_of(problem: &str) -> String {
    shortened(&printable(problem).replace('"', "'").replace('|', "/"), LONGEST).trim().into()
}

pub(super) fn sealed(text: &str) -> String {
    format!("{MARK}{text} #{}", hex::encode(&Sha256::digest(text)[..2]))
}

/// Our text, if the reason is as we gave it.
pub(super) fn opened(reason: &str) -> Option<&str> {
    let (text, _) = reason.strip_prefix(MARK)?.rsplit_once(" #")?;
    (sealed(text) == reason).then_some(text)
}

/// The text of a reason that a release before 0.3.0 gave, which has no checksum.
pub(super) fn unsealed(reason: &str) -> Option<&str> {
    reason.strip_prefix(MARK).filter(|text| !text.contains(" #"))
}
