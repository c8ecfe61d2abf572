//! Everything that talks to Kubernetes.

mod approval;
mod cluster;
mod conditions;
mod contest;
mod credentials;
mod labeller;
mod patch;
mod pause;
pub(crate) mod standalone;
mod view;

use std::time::Duration;

pub(crate) use credentials::connect;
pub(crate) use labeller::{FoundNames, Published, label};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
