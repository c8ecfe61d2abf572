#!/bin/bash
# Burn-ins with real faults, and healthy ones. It judges speed, so it needs a quiet machine with two CPUs or more.
source tests/system/common.sh
need_debian jq pocl-opencl-icd ocl-icd-libopencl1

# A cgroup of this controller, in version 1 or 2. Its folder is $CGROUP.
make_cgroup() {
  CGROUP=/sys/fs/cgroup/$1
  [ -d "$CGROUP" ] || CGROUP=/sys/fs/cgroup
  CGROUP=$CGROUP/burn-in-$$
  mkdir -p "$CGROUP"
  at_exit rmdir "$CGROUP"
}
set_either() { if [ -e "$1" ]; then echo "$3" >"$1"; else echo "$3" >"$2"; fi; }
make_cgroup cpu
cpu=$CGROUP
make_cgroup memory
set_either "$CGROUP/memory.max" "$CGROUP/memory.limit_in_bytes" $((1 << 30))
# shellcheck disable=SC2016
limited=(sh -c 'echo $$ >"$1/cgroup.procs"; echo $$ >"$2/cgroup.procs"; shift 2; exec "$@"' - "$cpu" "$CGROUP")

start() { "${limited[@]}" "$@" --json --no-report >"$WORK/result.json" 2>"$WORK/errors" & burning=$!; at_exit eval "kill $burning 2>/dev/null"; }
ends_with() {
  local status=0
  wait "$burning" || status=$?
  if [ $status != "$2" ] || ! jq -e "$3" "$WORK/result.json" >/dev/null; then
    fail "$1: it exited with $status: $(jq -c 'del(.over_time)' "$WORK/result.json") $(cat "$WORK/errors")"
  fi
  echo "ok: $1 $(jq -c '.failures + [.stopped // empty]' "$WORK/result.json")"
}
spin() { taskset -c 1 sh -c 'while :; do :; done' & spinner=$!; at_exit eval "kill $spinner 2>/dev/null"; }

spin
start profiler-client burn-in --for 10s
ends_with "a node that runs someone's work is refused" 1 '.seconds == 0 and (.stopped | test("other work"))'
start unshare --pid --fork --mount-proc profiler-client burn-in --for 6s
ends_with "a core that is shared with a hidden process is named" 3 '[.failures[][:9]] == ["CPU 1 is "]'
kill "$spinner"

start profiler-client burn-in --for 1m
sleep 4
python3 - "$burning" <<'END'
import sys
maps = [[int(end, 16) for end in line.split()[0].split("-")] for line in open(f"/proc/{sys.argv[1]}/maps")]
first, last = max(maps, key=lambda ends: ends[1] - ends[0])
with open(f"/proc/{sys.argv[1]}/mem", "r+b", buffering=0) as memory:
    memory.seek(first + (last - first) // 3)
    byte = memory.read(1)[0]
    memory.seek(-1, 1)
    memory.write(bytes([byte ^ 16]))
END
ends_with "a flipped bit fails it" 3 '.failures[0] | test("on CPU .*memory.*did not hold")'

start profiler-client burn-in --for 1m
sleep 3
kill -TERM "$burning"
ends_with "it stops when asked, with no verdict" 1 '(.passed | not) and .failures == [] and .seconds < 5'

echo 'gpu.device_type = "all"' >"$WORK/gpu.toml"
POCL_DEVICES="pthread pthread" start profiler-client --config "$WORK/gpu.toml" burn-in --for 2s
ends_with "every OpenCL device is loaded" 0 '[.gpus[] | select(.value > 0).id] == ["opencl0", "opencl1"]'
POCL_EXTRA_BUILD_FLAGS='-Dget_global_id(d)=(get_group_id(d))' start profiler-client --config "$WORK/gpu.toml" burn-in --for 1m
ends_with "a device that computes wrongly is named" 3 '.failures[0] | test("GPU opencl0.*were wrong")'

start profiler-client burn-in --for 75s
sleep 62
set_either "$cpu/cpu.max" "$cpu/cpu.cfs_quota_us" $(($(nproc) * 75000))
ends_with "a quota that begins after a minute is found" 3 '.failures | length == 1 and (.[0] | test("sagged.* after (1 min|[56][0-9] s).*quota"))'
if [ -e "$cpu/cpu.max" ]; then echo max >"$cpu/cpu.max"; else echo -1 >"$cpu/cpu.cfs_quota_us"; fi

start_server --config /dev/null
PROFILER_TOKEN=$(cat "$XDG_DATA_HOME/cluster-profiler/admin-token") "${limited[@]}" \
  profiler-client agent --node n1 --interval 1 --state-dir "$WORK/state" 2>"$WORK/agent.log" &
agent=$!
at_exit eval "kill $agent 2>/dev/null && wait $agent"
service_is() { [ "$(profiler node n1 --json | jq -r '.out_of_service.state // .labels.health')" = "$1" ]; }
is_burning() { pgrep -P "$agent" -f burn-in; }
PAUSE=1
eventually "the node is profiled" service_is ok
sleep 2
profiler burn-in n1 --for 1h 2>/dev/null >&2 &
following=$!
eventually "its agent starts the burn-in" is_burning
service_is maintenance || fail "it is in service during its burn-in"
kill -INT "$following"
eventually "Ctrl-C stops it" grep -q 'did not finish.*asked to stop' "$WORK/agent.log"
eventually "it returns after a profile" service_is ok
sleep 2
profiler burn-in n1 --for 10s
echo 'burn_in = "10s"' | profiler check -
eventually "it is in service again" service_is ok
sleep 2
profiler burn-in n1 --for 1h >/dev/null 2>&1 &
following=$!
eventually "its agent starts another" is_burning
kill "$agent" "$following"
wait "$agent" || true
jq -e '.report.stopped and .boot == null' "$WORK/state/spool/n1/burn-in.kept" >/dev/null || fail "an agent that is stopped has not noted that"

for run in $(seq "${BURN_IN_RUNS:-20}"); do
  start profiler-client burn-in --for 10s
  ends_with "healthy run $run passes" 0 ".passed and .memory_tested_bytes > 0.75 * $((1 << 30)) and .disk_tested_bytes > 0 and (.cpus | length) == $(nproc)"
done
