#!/bin/bash
# The labeller against a real control plane, with a second one to mistake for it.
source tests/system/common.sh
start_postgres
start_kubernetes
K8S_PORT=16453 tests/rigs/k8s.sh up "$WORK/other" >/dev/null
at_exit tests/rigs/k8s.sh down "$WORK/other"
PROFILER_TEST_OTHER_KUBECONFIG=$WORK/other/kubeconfig cargo_test kubernetes --skip steering:: "$@"
# Steering taints every Node of a cluster, so these have it to themselves.
cargo_test kubernetes steering:: --test-threads 1
