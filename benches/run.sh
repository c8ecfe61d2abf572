#!/bin/bash
# run.sh BENCHMARK [ARGUMENT...]: installs the peers, builds, and measures. Run it as root on a quiet machine.
cd "$(dirname "$0")/.." || exit
source tests/system/common.sh
name=${1:-}
case $name in
client) need_debian fio sysbench likwid ;;
programs) need_debian gcc xz-utils sqlite3 ;;
gpu) need_debian clpeak pocl-opencl-icd ;;
network) need_debian iperf3 iproute2 ;;
grouping | arrivals) need_python scikit-learn ;;
agent) need_debian prometheus-node-exporter ;;
labeller | cost | placement) start_kubernetes ;;
slurm | simulate | advise | room) ;;
finishing) need_debian slurmctld slurmd slurm-client munge; export SLURM_RIG_NODES=12 SLURM_CONF=$WORK/slurm/slurm.conf; rig slurm ;;
upgrade) start_postgres ;;
# These are the settings that docs/operations.md gives for a large fleet.
scale) need_python uvloop; start_kubernetes; POSTGRES_OPTIONS=${POSTGRES_OPTIONS--c shared_buffers=1GB -c max_wal_size=4GB} start_postgres ;;
*) echo "the benchmarks are: client programs gpu network grouping arrivals agent labeller placement finishing room slurm simulate scale cost upgrade advise" >&2; exit 2 ;;
esac
cargo build --release --workspace --locked --quiet
python3 -B "benches/$name.py" "${@:2}"
