#!/bin/bash
# Real faults under real agents, to a webhook and to a real Slurm. It measures speed, so it needs a quiet
# machine, and runs only by name or under --all. Its mounts are in a namespace of its own.
if [ -z "${IN_NAMESPACE:-}" ]; then IN_NAMESPACE=1 exec unshare --mount bash "$0" "$@"; fi
source tests/system/common.sh
need_debian slurmctld slurmd slurm-client munge
start_hosts 1
# The polls are far apart, so that they do not make the host busy.
WAIT_TIMEOUT=240 PAUSE=1.5
PROFILER_TOKEN=$(openssl rand -hex 16)
export PROFILER_TOKEN PROFILER_ADMIN_TOKEN=$PROFILER_TOKEN PROFILER_SERVER=http://10.77.0.1:8080
export SLURM_CONF=$WORK/slurm/slurm.conf no_proxy='*' NO_PROXY='*'

# All but the host itself runs on the hosts' network, beside it.
start() { "$ROOT/tests/rigs/hosts.sh" exec "$WORK/hosts" "${@:2}" >"$WORK/$1.log" 2>&1 & at_exit kill $!; }
agent() { start "$1" profiler-client --config "$WORK/$1.toml" agent --node "$1" --no-profile --state-dir "$WORK/$1" "${@:2}"; }
slurm_shows() { beside_hosts sinfo -h -N -n "$1" -o '%T %E' | grep -q "$2"; }
finding_shows() { { beside_hosts profiler findings || true; } | grep -q "$1"; }
was_told() { grep -q "$1" "$WORK/webhook.log"; }

beside_hosts "$ROOT/tests/rigs/slurm.sh" up "$WORK/slurm" >/dev/null
at_exit beside_hosts "$ROOT/tests/rigs/slurm.sh" down "$WORK/slurm"
start webhook python3 tests/rigs/webhook.py 8081
printf 'profiles.confirm_after = "1s"\n[[webhooks]]\nurl = "http://127.0.0.1:8081/"\n' >"$WORK/server.toml"
start server profiler-api serve --listen 10.77.0.1:8080 --config "$WORK/server.toml"
eventually "the server listens" beside_hosts profiler nodes
echo 'slurm.drain = "on"' >"$WORK/login.toml"
agent login --slurm

# With the default intervals, and at the worst moment: just after a check.
mkdir "$WORK/scratch" "$WORK/home"
mount -t tmpfs -o size=64m tmpfs "$WORK/scratch"
at_exit umount -l "$WORK/scratch"
: >"$WORK/n2.toml"
agent n2 --scratch "$WORK/scratch"
sleep 2
mount -o remount,ro "$WORK/scratch"
broke_at=$SECONDS
eventually "a read-only file system drains its node" slurm_shows n2 'drained cluster-profiler: .*scratch is read-only'
echo "DRAIN after $((SECONDS - broke_at)) s"
eventually "the webhook is told" was_told 'n2 is degraded.*read-only'
echo "the webhook after $((SECONDS - broke_at)) s"
eventually "status shows it" sh -c "'$ROOT/tests/rigs/hosts.sh' exec '$WORK/hosts' profiler status | grep -q 'n2 .*degraded, drained'"

mount -t tmpfs -o size=1m tmpfs "$WORK/home"
at_exit umount -l "$WORK/home"
printf '[checks]\ninterval = "2s"\nfile_systems = ["%s"]\n' "$WORK/home" >"$WORK/n3.toml"
agent n3
head -c 2M /dev/zero >"$WORK/home/fill" 2>/dev/null || true
eventually "a full file system is found" finding_shows 'n3 .*home is full'
eventually "no more than the share is drained" grep -q 'n3 is degraded, but max_drained_share' "$WORK/login.log"
beside_hosts scontrol update NodeName=n3 State=DRAIN Reason=maintenance
umount "$WORK/home"
mount -o remount,rw "$WORK/scratch"
# The node's agent takes no profile, so an admin returns it without a test.
eventually "a repaired node awaits its test" sh -c "'$ROOT/tests/rigs/hosts.sh' exec '$WORK/hosts' profiler events | grep -q 'n2 returns with its next'"
beside_hosts profiler return n2 --now
eventually "a repaired node is resumed" slurm_shows n2 'idle none'
eventually "the webhook is told of that" was_told 'n2 is no longer drained'

# A FUSE mount that nobody serves stands for an NFS server that is away.
mount -t tmpfs tmpfs "$WORK/home"
eventually "a file system that is back is no finding" finding_shows 'No findings'
exec {fuse}<>/dev/fuse
mount -i -t fuse -o "fd=$fuse,rootmode=40000,user_id=0,group_id=0" filer "$WORK/home"
eventually "a hung file system is found" finding_shows 'n3 .*home does not answer'
expect "its agent still reports" "$(beside_hosts profiler status --json | jq '.nodes[] | select(.name == "n3") | .state != "offline"')" true
HOME=$WORK/home timeout -s KILL 10 profiler-client --config /dev/null inventory >/dev/null || fail "inventory hangs"
exec {fuse}>&-
umount -l -c "$WORK/home"
eventually "it recovers" finding_shows 'No findings'
eventually "another's drain stays" slurm_shows n3 'drained maintenance'

cp "$PROFILER_TEST_BIN/profiler-client" "$WORK/hosts/h1/scratch/"
on_host h1 systemd-run -q -E PROFILER_SERVER="$PROFILER_SERVER" -E PROFILER_TOKEN="$PROFILER_TOKEN" \
  /scratch/profiler-client agent --node n1 --interval 2 --scratch /scratch
is_measured() { beside_hosts profiler node n1 --json | jq -e '.standing == "grouped" and .busy_runs == 0'; }
eventually "the host is profiled" is_measured
"$ROOT/tests/rigs/hosts.sh" throttle "$WORK/hosts" 1 50000
beside_hosts profiler reprofile n1
# The reason begins with the worst score, and a quota slows the memory's benchmark as much as the CPU's.
eventually "a throttled host is degraded and drained" \
  slurm_shows n1 'drained cluster-profiler: \(cpu_\|mem_bandwidth\).*slower.*cpu_'
beside_hosts profiler findings || true
"$ROOT/tests/rigs/hosts.sh" throttle "$WORK/hosts" 1 -1
beside_hosts profiler reprofile n1
eventually "it recovers and is resumed" slurm_shows n1 'idle none'
