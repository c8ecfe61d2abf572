//! The server and `profiler`, as their users meet them. The same tests run on SQLite and on Postgres.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod access;
mod agent;
mod bad_input;
mod bounds;
mod buying;
mod checks;
mod connections;
mod dry_runs;
mod events;
mod export;
mod fairness;
mod fleet;
mod histories;
mod live;
mod machines;
mod metrics;
mod months;
mod network;
mod releases;
mod scrapes;
mod stored;
mod utilisation;
mod webhooks;
