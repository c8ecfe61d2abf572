//! Cluster Profiler's decisions: groups, tiers, findings and label plans.
//!
//! Everything here is synchronous and pure. Time is an argument and seeds are fixed, so the server
//! and `profiler group FILE` reach the same result from the same profiles.

mod assess;
mod burn_ins;
mod checks;
pub mod compare;
pub mod delivery;
mod explain;
mod grouping;
pub mod hardware;
pub mod heat;
mod history;
pub mod kubernetes;
pub mod lifecycle;
pub mod live;
pub mod network;
pub mod pick;
mod replay;
pub mod scheduling;
pub mod select;
mod settings;
mod slowness;
mod stats;
mod suite;
mod tiers;
mod tracker;
pub mod turns;
mod twins;
pub mod usage;
pub mod workflow;

pub use assess::{
    Assessment, HealthChange, HealthMemory, Pass, RenameError, Summaries, assess,
    confirmed_evidence, worst_shortfall,
};
pub use burn_ins::BurnIns;
pub use checks::Checks;
pub use explain::explain;
pub use history::{History, twin_text};
pub use replay::{Replay, replay};
pub use settings::{Example, Quality, Settings};
