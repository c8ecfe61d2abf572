#!/bin/bash
# Snapshots, exports, metrics and pushes, against a real Slurm, InfluxDB and promtool.
source tests/system/common.sh
need_debian slurmctld slurmd slurm-client munge influxdb prometheus curl jq
rig slurm
export SLURM_CONF=$WORK/slurm/slurm.conf no_proxy=127.0.0.1
printf 'open_reads = true\n[influx]\nurl = "http://127.0.0.1:18086"\nevery = "1s"\n' >"$WORK/server.toml"
start_server --config "$WORK/server.toml"
printf 'node,cpu_single,cpu_multi\nn1.lab,100,400\nn2,200,1600\nn3,100,400\nelsewhere,100,400\n' | profiler import - >/dev/null
submit() { sbatch --parsable -o /dev/null -D / "$@" --wrap 'sleep 600'; }
runs_on() { [ "$(squeue -h -j "$1" -t R -o %N)" = "$2" ]; }

profiler export slurm >"$WORK/nodes.conf" 2>"$WORK/export.log"
cat "$WORK/nodes.conf"
grep -q "not in Slurm: elsewhere" "$WORK/export.log" || fail "the unmatched node is not listed"
sed -i -e '/^NodeName=/d' -e "/^GresTypes/a Include $WORK/nodes.conf" "$SLURM_CONF"
scontrol reconfigure
first_export=$(cat "$WORK/nodes.conf")
profiler export slurm --output "$WORK/nodes.conf" 2>/dev/null
expect "a second export, over the included file" "$(cat "$WORK/nodes.conf")" "$first_export"
has_features() { [ "$(sinfo -h -n n1 -N -o '%f %w')" = "site,group-2 20" ]; }
eventually "Slurm loads the features and weights" has_features
eventually "a constraint picks the slow group" runs_on "$(submit -c 2 --constraint group-2)" n1
eventually "an ordinary job goes to the fast node" runs_on "$(submit -c 4)" n2
eventually "a GPU job runs" runs_on "$(submit -p gpu -c 2 --gres gpu:1)" n3
submit -p batch,gpu --begin now+1hour >/dev/null
submit -p gpu --array 1-3 --begin now+1hour >/dev/null

printf '[slurm]\ninterval = 1\ntimeout = 3\nunions = { both = ["batch", "g*"] }\n' >"$WORK/client.toml"
snapshot() { setpriv --reuid nobody --regid nogroup --clear-groups "$WORK/profiler-client" --config "$WORK/client.toml" slurm --json | jq -r "$1"; }
cp "$PROFILER_TEST_BIN/profiler-client" "$WORK"
agrees() {
  local cpus='"\(.cpus_allocated)/\(.cpus - .cpus_allocated - .cpus_unavailable)/\(.cpus_unavailable)/\(.cpus)"' partition
  expect "$1: all CPUs" "$(snapshot ".total | $cpus")" "$(sinfo -h -o %C)"
  expect "$1: the union" "$(snapshot ".unions[0] | $cpus")" "$(sinfo -h -o %C)"
  expect "$1: all jobs" "$(snapshot '.total.jobs | "\(.running) \(.pending)"')" "$(squeue -hr -t R | wc -l) $(squeue -hr -t PD | wc -l)"
  for partition in batch gpu; do
    expect "$1: $partition" "$(snapshot ".partitions[] | select(.name == \"$partition\") | ($cpus) + \" \(.jobs.running) \(.jobs.pending)\"")" \
      "$(sinfo -h -p $partition -o %C) $(squeue -hr -p $partition -t R | wc -l) $(squeue -hr -p $partition -t PD | wc -l)"
  done
}
agrees "all up"
expect "GPUs" "$(snapshot '.total | "\(.gpus_allocated)/\(.gpus) \(.gpu_utilisation)"')" "1/2 0.5"
scancel -w n1
scontrol update NodeName=n3 State=DRAIN Reason=test
scontrol update NodeName=n1 State=DOWN Reason=test
is_settled() { [ -z "$(squeue -h -t CG)" ]; }
eventually "the cancelled job has gone" is_settled
agrees "one draining, one down"
expect "states" "$(snapshot '.total | [.nodes, .gpu_utilisation, .cpu_utilisation] | tojson')" '[{"down":1,"draining":1,"mixed":1},1,0.6]'

profiler-client --config "$WORK/client.toml" agent --node n2 --slurm --no-profile --interval 1 --state-dir "$WORK/state" 2>"$WORK/agent.log" &
at_exit kill $!
shows() { profiler utilisation --json "${@:2}" | jq -e "$1"; }
eventually "allocated stands beside used" shows '.partitions[] | select(.name == "batch") | .cpu_allocation == 0.5 and .utilisation < 1'
eventually "and over a period" shows '.total.cpu_allocation - 0.6 | fabs < 1e-9' --since 1h
profiler utilisation

echo '{"readings": [{"name": "room \"A\", top=left", "value": 21.5, "unit": "celsius"}]}' | post readings
# Samples that overlap, as those of two agents with one name do.
for _ in {1..5}; do
  jq -n --arg now "$(date -u +%FT%T.%3NZ)" '{node: "twice", samples: [{taken_at: $now, seconds: 5, usable_cores: 1, cores_used: 0}]}' | post load
done
profiler maintenance twice --reason "a new name" --for 1s
has_metric() { curl -sS "$PROFILER_SERVER/metrics" | grep "^$1{"; }
eventually "its maintenance is overrun" has_metric profiler_node_maintenance_overrun
curl -sS "$PROFILER_SERVER/metrics" | tee "$WORK/metrics" | promtool check metrics
grep -qF 'profiler_slurm_utilisation_ratio{partition="batch",resource="cpu"} 0.5' "$WORK/metrics" || fail "/metrics lacks the partition"
promtool test rules prometheus/alerts.test.yml
# No node is spared here: drains.sh has one.
grep -o 'profiler_node_[a-z_]*' prometheus/alerts.yml | grep -v spared | while read -r name; do grep -q "^$name{" "$WORK/metrics" || fail "no $name"; done

echo '{"node": "n3", "inventory": {}, "problems": {"disk": "its disk is full"}}' | post checks
printf 'scrape_configs: [{job_name: profiler, scrape_interval: 1s, static_configs: [{targets: ["%s"]}]}]' "${PROFILER_SERVER#http://}" >"$WORK/prometheus.yml"
prometheus --config.file "$WORK/prometheus.yml" --storage.tsdb.path "$WORK/prometheus" --web.listen-address 127.0.0.1:19090 2>"$WORK/prometheus.log" &
at_exit kill $!
has_series() { curl -sG http://127.0.0.1:19090/api/v1/query --data-urlencode "query=$1" | jq -e '.data.result != []'; }
while IFS=$'\t' read -r title query; do
  eventually "Grafana's panel has data: $title" has_series "${query//\$metric/cpu_single}"
done < <(jq -r '.panels[] | [.title, .targets[0].expr] | @tsv' prometheus/grafana-dashboard.json)

# InfluxDB starts only now, so all of the above worked without it.
rig influx
influx_has() { curl -sG http://127.0.0.1:18086/query -d db=profiler --data-urlencode "q=$1" | jq -e ".results[0].series[0].values[0][1:] == $2"; }
eventually "InfluxDB has the utilisation" influx_has "SELECT last(value) FROM utilization WHERE partition = 'batch'" '[0.5]'
eventually "the jobs" influx_has "SELECT last(value) FROM jobs WHERE partition = 'total' AND state = 'running'" '[2]'
eventually "and the reading, with its name intact" influx_has 'SELECT "name", value FROM reading' '["room \"A\", top=left", 21.5]'

controller=$(cat "$WORK/slurm/ctld.pid")
kill -STOP "$controller"
at_exit kill -CONT "$controller"
eventually "a hung Slurm is stale" shows '.partitions == [] and (.notes[0] | contains("did not answer"))'
kill -CONT "$controller"
eventually "and recovers" shows '.partitions != []'
