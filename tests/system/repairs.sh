#!/bin/bash
# Unattended, under a queue that is never empty: a real node is throttled, tested, drained, repaired and returned.
# It has the default intervals and measures speed, so it needs ten minutes on a quiet machine.
source tests/system/common.sh
need_debian slurmctld slurmd slurm-client munge curl jq procps
export SLURM_RIG_NODES=1 SLURM_CONF=$WORK/slurm/slurm.conf
rig slurm
WAIT_TIMEOUT=420 PAUSE=1
slurm_shows() { sinfo -h -N -o '%T %E' | grep -q "$1"; }
times_logged() { grep -c "$1" "$WORK/$2.log" || true; }
has_logged() { (($(times_logged "$1" "$2") >= $3)); }
since_last_job() { echo $(($(date +%s) - $(awk '/ended/ {last = $2} END {print last}' "$WORK/jobs.log"))); }
longest_gap_since() { awk -v from="$1" '/ended/ {last = $2} /began/ && last >= from && $2 - last > most {most = $2 - last} END {print most + 0}' "$WORK/jobs.log"; }

cgroups=/sys/fs/cgroup
[ -d $cgroups/cpu ] && cgroups=$cgroups/cpu
quota=$cgroups/repairs-$$
mkdir "$quota"
at_exit rmdir "$quota"
throttle() { if [ -e "$quota/cpu.max" ]; then echo "${1/-1/max}" >"$quota/cpu.max"; else echo "$1" >"$quota/cpu.cfs_quota_us"; fi; }

# The node has no disk: each boot has a new machine id and an empty state folder. It cannot see its quota.
boot() {
  rm -rf "$WORK/node"
  tr -d - </proc/sys/kernel/random/uuid >"$WORK/machine-id"
  # shellcheck disable=SC2016 # The inner shell expands them.
  PROFILER_TOKEN=$image_token unshare --mount sh -ec 'echo $$ >"$1/cgroup.procs"; mount -t tmpfs none /sys/fs/cgroup
    mount --bind "$2/machine-id" /etc/machine-id
    exec profiler-client --config /dev/null agent --node n1 --state-dir "$2/node"' - "$quota" "$WORK" 2>>"$WORK/node.log" &
  agent=$!
}
shut_down() { kill "$agent" 2>/dev/null; wait "$agent" || true; }

start_server --config /dev/null
image_token=$(profiler-api token issue node 'n[1-500]')
cat >"$WORK/job" <<END
#!/bin/sh
note() { echo "\$1 \$(date +%s) \$(pgrep -f '[p]rofile --json' >/dev/null && echo beside a benchmark)" >>$WORK/jobs.log; }
note began; sleep 4; note ended
END
sbatch --array 1-500 -o /dev/null -D / "$WORK/job"
eventually "jobs run" has_logged ended jobs 1
printf '[slurm]\ndrain = "on"\nmake_room = "on"\n' >"$WORK/client.toml"
profiler-client --config "$WORK/client.toml" agent --node login --slurm --no-profile --state-dir "$WORK/state" 2>"$WORK/collector.log" &
at_exit kill $!
eventually "Slurm's snapshot arrives" sh -c 'profiler utilisation | grep -q batch'
boot
at_exit shut_down
eventually "a node that is never idle is measured" has_logged 'released n1' collector 1

start=$(date +%s)
for round in 2 3; do
  profiler reprofile n1 >/dev/null
  eventually "it is measured again" has_logged 'released n1' collector $round
  eventually "and takes jobs again" has_logged began jobs $(($(times_logged began jobs) + 1))
done
echo "a test kept jobs from the empty node for at most $(longest_gap_since "$start") s"

throttle 50000
profiler reprofile n1 >/dev/null
eventually "a throttled node is confirmed slow, and drained" slurm_shows 'drained cluster-profiler: .*slower'
echo "the suspect was confirmed $(since_last_job) s after it was empty"
start=$SECONDS
throttle -1
shut_down
boot
eventually "after its repair and a reboot it proves itself, and returns" slurm_shows 'allocated none'
echo "it returned $((SECONDS - start)) s after the repair"
expect "the events that took it for another machine" "$(profiler events --node n1 --json | grep -c node_replaced || true)" 0
expect "the jobs that met a benchmark" "$(times_logged beside jobs)" 0
(($(times_logged began jobs) - $(times_logged ended jobs) <= 1)) || fail "a job was killed"
profiler utilisation --since 1h | grep 'core-hours from jobs'

shut_down
epilog() { PROFILER_TOKEN=$image_token profiler-client --config /dev/null profile --if-due --node n2 --state-dir "$WORK/node" "$@" 2>&1; }
beside_a_job() { epilog --server http://127.0.0.1:1 | grep -q 'another job runs'; }
PAUSE=0.3 eventually "an epilog takes no profile beside a job" beside_a_job
scancel --name job
eventually "the queue is empty" sh -c '! pgrep -x slurmstepd -a | grep -qF ['
epilog --server http://127.0.0.1:1 | grep warning || fail "an epilog fails when the server is away"
epilog | grep Reported || fail "an epilog takes no profile that is due"
