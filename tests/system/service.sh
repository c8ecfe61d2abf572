#!/bin/bash
# Reservations for tests, and drains for maintenance, on a real Slurm. The nodes' agents are played.
source tests/system/common.sh
need_debian slurmctld slurmd slurm-client munge curl jq
export SLURM_CONF=$WORK/slurm/slurm.conf
rig slurm
slurm_shows() { sinfo -h -N -n "$1" -o '%T %E' | grep -q "$2"; }
reserved() { [ "$(scontrol -o show reservation | sed -n 's/^ReservationName=cluster-profiler-\([^ ]*\).*/\1/p' | xargs)" = "$1" ]; }
submit() { sbatch --parsable -o /dev/null -D / "$@" --wrap 'sleep 600'; }
runs() { [ -n "$(squeue -h -j "$1" -t R)" ]; }
now() { date -u +%FT%T.%3NZ; }
measure() { jq -n --arg node "$1" --arg now "$(now)" '{node: $node, suite: "test", taken_at: $now, inventory: {}, scores: {cpu_single: {value: 100}}}' | post profiles; }
check() { jq -n --arg node "$1" --argjson problems "$2" '{node: $node, inventory: {}, problems: $problems}' | post checks; }
status_has() { profiler status --json | jq -e --arg node "$1" ".nodes[] | select(.name == \$node) | $2"; }
start_collector() {
  printf '[slurm]\ninterval = 0.5\ndrain = "on"\nmake_room = "%s"\n' "$1" >"$WORK/client.toml"
  profiler-client --config "$WORK/client.toml" agent --node login --slurm --no-profile --state-dir "$WORK/state" 2>>"$WORK/agent.log" &
  collector=$!
  at_exit eval "kill $collector 2>/dev/null"
}
crash_collector() { kill -9 "$collector"; wait "$collector" || true; }

start_server --config /dev/null
whole=$(submit -w n1 -c 4 -t 60) long=$(submit -w n2 -t 7-0) other=$(submit -w n3 -p gpu -c 16 -t 120)
for job in "$whole" "$long" "$other"; do eventually "job $job runs" runs "$job"; done
for node in n1 n2 n3; do
  jq -n --arg node $node --arg now "$(now)" '{node: $node, agent: {interval_s: 600, profile_basis: "any"}, samples: [{taken_at: $now, seconds: 1, usable_cores: 4, cores_used: 4}]}' | post load
done
scontrol update NodeName=n2 State=DRAIN Reason='cluster-profiler: as release 0.2.0 wrote it'
measure n2
start_collector dry-run
eventually "a drain of the last release is still ours to lift" slurm_shows n2 'mixed none'
eventually "a dry run names the node that is empty soonest" grep -q 'would reserve n1' "$WORK/agent.log"
reserved "" || fail "a dry run made a reservation"
crash_collector

start_collector on
eventually "one node of a small cluster is reserved" reserved n1
profiler reprofile n2 n3 >/dev/null
eventually "a node that an admin asks for goes first" reserved n3
eventually "status says so" status_has n3 .reserved_for_test
crash_collector
end=$(scontrol -o show reservation | sed 's/.* EndTime=\([^ ]*\).*/\1/')
(($(date -d "$end" +%s) - $(date +%s) <= 240)) || fail "a crash leaves the node reserved until $end"
start_collector on
waiting=$(submit -w n3 -p gpu)
runs "$other" || fail "a reservation ended a job"
scancel "$other"
eventually "it empties" slurm_shows n3 reserved
measure n3
eventually "its profile releases it" runs "$waiting"
eventually "the next is reserved from the end of its week-long job" sh -c 'scontrol -o show reservation | grep "profiler-n2 .*INACTIVE"'
crash_collector
start_collector off
eventually "turning it off deletes that" reserved ""
crash_collector
start_collector on
eventually "and it is made again" reserved n2
eventually "until then its other CPUs take shorter jobs" runs "$(submit -w n2 -t 60)"
eventually "or any job, if none that fits is waiting" runs "$(submit -w n2)"
scancel -w n2
eventually "it is reserved at once when its jobs end early" slurm_shows n2 reserved
measure n2
eventually "the last has its turn" reserved n1
measure n1
eventually "then none is reserved" reserved ""
eventually "n2 has a job again" runs "$(submit -w n2)"
profiler utilisation --since 1h | grep 'core-hours from jobs' || fail "the cost is not shown"

profiler maintenance 'n[1-2]' --reason 'new "fans"'
for node in n1 n2; do eventually "maintenance drains $node, whatever the cap" slurm_shows $node "draining cluster-profiler: maintenance: new 'fans' (admin)"; done
profiler return n1
profiler return n2 --now
eventually "a node returns at once on request" slurm_shows n2 'mixed none'
slurm_shows n1 draining || fail "a node returned without its test"
measure n1
eventually "and otherwise after a profile" slurm_shows n1 'allocated none'
expect "the alarms about maintenance" "$(profiler events --json | grep -c 'node_drained.*maintenance\|drained in Slurm: maintenance' || true)" 0

check n1 '{"disk": "its disk is full"}'
eventually "a fault drains a node" status_has n1 .drained
check n1 '{}'
eventually "its end alone does not resume it" status_has n1 '.out_of_service.state == "awaiting_test"'
scontrol update NodeName=n1 State=DRAIN Reason="$(sinfo -h -n n1 -o %E) ticket 4711"
measure n1
eventually "it has passed its test" status_has n1 '.out_of_service == null'
sleep 3
slurm_shows n1 'draining .*ticket 4711' || fail "a node that an admin holds was resumed"

scontrol create reservation ReservationName=planned Nodes=n3 StartTime=now Duration=10 Users=root Flags=MAINT,IGNORE_JOBS
eventually "a maintenance reservation is seen" status_has n3 .drained
runs "$whole" || fail "a job was killed"
