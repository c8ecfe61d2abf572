//! All that runs on a node: inventory, benchmarks and the agent.
//!
//! It is a library only so that `profiler-api serve --local` can use it.

mod benchmark;
mod cgroup;
pub mod cli;
mod config;
mod inventory;
mod root;
