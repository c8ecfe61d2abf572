#!/bin/bash
# shellcheck disable=SC2086 # What is unquoted is a name made here.
# slurm.sh up|restart|down DIR: munged + slurmctld + three slurmd on loopback. Then: export SLURM_CONF=DIR/slurm.conf
# Partitions: batch (n1,n2), gpu (n2,n3). n3 has two fake GPUs. Env: SLURM_RIG_PORT (it and one for each node).
# With SLURM_RIG_NODES=N there are instead N nodes of one CPU, all in batch.
set -euo pipefail
cmd=${1:?up|down}; D=$(realpath -m "${2:?DIR}"); P=${SLURM_RIG_PORT:-16817}
N=${SLURM_RIG_NODES:-3}
export SLURM_CONF=$D/slurm.conf
# NoInAddrAny binds to the address of the host's name, so each daemon gets a private hostname: localhost.
start() { local n=$1; shift
  setsid unshare --uts sh -c 'hostname localhost; exec "$@"' - "$@" </dev/null >"$D/$n.log" 2>&1 & echo $! >"$D/$n.pid"; }
ours() { grep -qaF "$D" "/proc/$1/cmdline" 2>/dev/null; }
stop() {
  local p; p=$(cat "$D/$1.pid" 2>/dev/null) || return 0
  if ours "$p"; then kill "$p"; for _ in {1..50}; do ours "$p" || break; sleep .1; done; fi
  if ours "$p"; then kill -9 "$p"; fi
  rm -f "$D/$1.pid"
}
await() { local end=$((SECONDS+30)); until "$@" >/dev/null 2>&1; do ((SECONDS<end)) || { echo "timed out: $* (logs in $D)" >&2; return 1; }; sleep .2; done; }
drained() { [ -z "$(squeue -h)" ]; }
idle() { [ "$(sinfo -hN -o '%N %t' | sort -u | grep -c ' idle$')" = $N ]; }
down() {  # jobs first: slurmstepd outlives slurmd
  if [ -e "$D/ctld.pid" ] && ours "$(cat "$D/ctld.pid")"; then squeue -h -o %A | xargs -r scancel || true; await drained || true; fi
  for n in $(seq -f n%g $N) ctld munged; do stop $n; done
}
up() {
  [ ! -e "$D/munged.pid" ] || { echo "already up: $D" >&2; exit 1; }
  mkdir -p "$D"; cd "$D"; rm -rf state spool gpu0 gpu1; mkdir -p state own; seq -f spool/n%g $N | xargs mkdir -p; trap down EXIT
  (umask 077; head -c 128 /dev/urandom >munge.key)
  mknod gpu0 c 1 3; mknod gpu1 c 1 5   # stand-in device files (null, zero)
  printf 'NodeName=n3 Name=gpu Type=fake File=%s/gpu[0-1]\n' "$D" >gres.conf
  cat >slurm.conf <<END
ClusterName=rig
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$P
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$D/munge.sock
StateSaveLocation=$D/state
SlurmdSpoolDir=$D/spool/%n
SlurmctldPidFile=$D/own/ctld.pid
SlurmdPidFile=$D/own/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=1
KillWait=2
GresTypes=gpu
NodeName=DEFAULT RealMemory=8000
END
  if [ -n "${SLURM_RIG_NODES:-}" ]; then
    : >gres.conf
    for n in $(seq $N); do echo "NodeName=n$n NodeHostname=n$n NodeAddr=127.0.0.1 Port=$((P+n)) CPUs=1"; done
    echo "PartitionName=batch Nodes=ALL Default=YES State=UP"
  else cat <<END
NodeName=n1 NodeHostname=n1 NodeAddr=127.0.0.1 Port=$((P+1)) CPUs=4 Features=site
NodeName=n2 NodeHostname=n2 NodeAddr=127.0.0.1 Port=$((P+2)) CPUs=8
NodeName=n3 NodeHostname=n3 NodeAddr=127.0.0.1 Port=$((P+3)) CPUs=16 Gres=gpu:fake:2
PartitionName=batch Nodes=n[1-2] Default=YES State=UP
PartitionName=gpu Nodes=n[2-3] State=UP
END
  fi >>slurm.conf
  # Later releases use cgroups unless they are told not to.
  [[ $(sinfo --version) == *" 22."* ]] || echo CgroupPlugin=disabled >cgroup.conf
  start munged munged -F --socket "$D/munge.sock" --key-file "$D/munge.key" --pid-file "$D/own/munged.pid" --seed-file "$D/munge.seed"
  await munge -n -S "$D/munge.sock"
  start ctld slurmctld -D -c -f "$SLURM_CONF"; await grep -q 'Running as primary' ctld.log
  for n in $(seq -f n%g $N); do start $n slurmd -D -N $n -f "$SLURM_CONF"; done
  await idle; trap - EXIT; echo "export SLURM_CONF=$SLURM_CONF"
}
restart() { stop ctld; start ctld slurmctld -D -f "$SLURM_CONF"; await sinfo; }
case $cmd in up) up;; restart) restart;; down) down;; *) echo "usage: $0 up|restart|down DIR" >&2; exit 2;; esac
