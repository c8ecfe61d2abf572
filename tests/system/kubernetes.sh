#!/bin/bash
# The labeller against a real control plane.
source tests/system/common.sh
start_postgres
start_kubernetes
cargo_test kubernetes
