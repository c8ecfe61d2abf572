//! The server and `profiler`, as their users meet them. The same tests run on SQLite and on Postgres.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod access;
mod agent;
mod bad_input;
mod export;
mod fleet;
mod live;
mod releases;
mod utilisation;
