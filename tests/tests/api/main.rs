//! The server and `profiler`, as their users meet them. The same tests run on SQLite and on Postgres.

mod access;
mod agent;
mod bad_input;
mod export;
mod fleet;
mod live;
mod utilisation;
