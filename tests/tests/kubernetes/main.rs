//! Against a real kube-apiserver and scheduler: `tests/system.sh kubernetes`.

mod affinity;
mod autoscaling;
mod labeller;
