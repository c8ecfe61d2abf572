#!/bin/bash
# The collector steers a real Slurm: through a reconfiguration, a rename and a topology, and then takes it all back.
source tests/system/common.sh
need_debian slurmctld slurmd slurm-client munge curl jq
export SLURM_RIG_NODES=6 SLURM_CONF=$WORK/slurm/slurm.conf
rig slurm
shown() { sinfo -h -N -o '%w:%f' | xargs; }
slurm_has() { [ "$(shown)" = "$1" ]; }
submit() { sbatch --parsable -o /dev/null -D / "$@" --wrap 'sleep 600'; }
runs_on() { [ "$(squeue -h -j "$1" -t R -o %N)" = "$2" ]; }
start_agent() {
  printf '[slurm]\ninterval = 0.5\nsteer = "%s"\n' "$1" >"$WORK/client.toml"
  profiler-client --config "$WORK/client.toml" agent --node login --slurm --no-profile --state-dir "$WORK/state" 2>>"$WORK/agent.log" &
  agent=$!
  at_exit eval "kill $agent 2>/dev/null"
}
stop_agent() { kill "$agent"; wait "$agent" || true; }

sed -i -e '/^NodeName=n1 /s/$/ Features=ib/' -e '/^NodeName=n6 /s/$/ Weight=7/' "$SLURM_CONF"
scontrol reconfigure
own='1:ib 1:(null) 1:(null) 1:(null) 1:(null) 7:(null)'
eventually "the site has its own weights and features" slurm_has "$own"
start_server --config /dev/null
printf 'node,time,cpu_single\n' >"$WORK/scores.csv"
for node in 1:100 2:200 3:100 4:200 5:100 6:200; do echo "n${node%:*},2026-01-01,${node#*:}"; done >>"$WORK/scores.csv"
profiler import "$WORK/scores.csv" >/dev/null
profiler groups rename group-2 slow >/dev/null

start_agent dry-run
eventually "a dry run says what it would do" grep -q 'would set .*group-1 Weight=10 on n\[2,4\]' "$WORK/agent.log"
expect "and does none of it" "$(shown)" "$own"
stop_agent
start_agent on
steered='20:ib,slow 10:group-1 20:slow 10:group-1 20:slow 110:group-1'
eventually "the nodes are steered, and the site's order is kept" slurm_has "$steered"
single=$(submit)
eventually "a plain job goes to a fast node" runs_on "$single" n2

together=$(profiler export slurm --together)
expect "the constraint for a parallel job" "$together" '--constraint="[group-1|slow]"'
gang=$(submit -N3 "${together//\"/}")
eventually "a parallel job that the fast group has no room for stays in the slow one" runs_on "$gang" 'n[1,3,5]'
scancel "$gang"
gang=$(submit -N2 "${together//\"/}")
eventually "and one that fits takes the fast one" runs_on "$gang" 'n[4,6]'

queued=$(submit --constraint group-1)
profiler groups rename group-1 fast >/dev/null
renamed='20:ib,slow 10:group-1,fast 20:slow 10:group-1,fast 20:slow 110:group-1,fast'
eventually "the old name stays while jobs ask for it" slurm_has "$renamed"
# Slurm looks at the queued job while the features are gone.
stop_agent
scontrol reconfigure
eventually "a reconfiguration undoes it all" slurm_has "$own"
eventually "and strands the queued job" sh -c "squeue -h -j $queued -o %r | grep -q BadConstraints"
start_agent on
eventually "it is all put back" slurm_has "${renamed//group-1,fast/fast,group-1}"
scancel "$single"
eventually "and the queued job runs" runs_on "$queued" n2
scancel "$queued" "$gang"
eventually "then the old name goes" slurm_has "${steered//group-1/fast}"

echo '{"node": "n2", "inventory": {}, "problems": {"disk": "its disk is full"}}' | post checks
eventually "a degraded node comes last of those that the site weighs alike" sh -c "sinfo -h -N -n n2 -o %w | grep -qx 60"

stop_agent
start_agent off
eventually "turning it off takes everything back" slurm_has "$own"
eventually "and leaves no undo log" test ! -e "$WORK/state/steering.json"

stop_agent
echo 'TopologyPlugin=topology/tree' >>"$SLURM_CONF"
echo 'SwitchName=top Nodes=n[1-6]' >"$WORK/slurm/topology.conf"
tests/rigs/slurm.sh restart "$WORK/slurm"
start_agent on
eventually "beside a topology there are features and no weights" slurm_has '1:ib,slow 1:fast 1:slow 1:fast 1:slow 7:fast'
