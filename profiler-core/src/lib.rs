//! The types that cross the wire between Cluster Profiler's programs, and the metric catalogue.
//!
//! Nothing here does IO. Every type ignores fields that it does not know, so that programs of
//! different releases work together.

pub mod api;
mod bounds;
pub mod burn_in;
pub mod cap;
pub mod check;
pub mod comparison;
pub mod config;
pub mod delivery;
pub mod diagnosis;
pub mod event;
pub mod finding;
pub mod group;
pub mod hardware;
pub mod hosts;
pub mod identity;
pub mod inventory;
pub mod kubernetes;
pub mod label;
pub mod load;
pub mod metric;
pub mod name;
pub mod network;
pub mod node;
pub mod period;
pub mod profile;
pub mod reading;
pub mod service;
pub mod slurm;
pub mod status;
pub mod table;
pub mod text;
pub mod timestamp;
pub mod usage;
pub mod webhook;

/// A moment in UTC, written as RFC 3339.
pub type Time = chrono::DateTime<chrono::Utc>;
