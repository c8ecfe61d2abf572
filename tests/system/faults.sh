#!/bin/bash
# Crashes, cuts, full disks, wrong clocks and a second replica. Its mount is in a namespace of its own.
if [ -z "${IN_NAMESPACE:-}" ]; then IN_NAMESPACE=1 exec unshare --mount bash "$0" "$@"; fi
source tests/system/common.sh
need_debian libfaketime
start_postgres
start_kubernetes
mkdir "$WORK/small"
mount -t tmpfs -o size=8m tmpfs "$WORK/small"
at_exit umount "$WORK/small"
PROFILER_TEST_FAKETIME=$(dpkg -L libfaketime | grep 'libfaketimeMT.so')
export PROFILER_TEST_FAKETIME PROFILER_TEST_SMALL_DISK=$WORK/small
cargo_test faults --test-threads=1 --nocapture "$@"
PROFILER_TEST_POSTGRES='' cargo_test faults the_server_is_killed
