//! Against a real kube-apiserver and scheduler: `tests/system.sh kubernetes`.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod affinity;
mod autoscaling;
mod labeller;
mod safety;
mod service;
mod steering;
