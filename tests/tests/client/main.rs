//! `profiler-client` on this machine, and on copies of others.

mod inventory;
mod profile;
