#!/bin/bash
# snapshot.sh NAME: records in tests/releases/NAME what this build stores and prints.
# Run it once for each release. A snapshot is never changed afterwards.
cd "$(dirname "$0")/../.." || exit
source tests/system/common.sh
need_debian curl jq sqlite3
snapshot=$ROOT/tests/releases/${1:?NAME}
mkdir "$snapshot"
cp tests/releases/inputs/* examples/fleet.csv examples/trace.tsv "$snapshot"
cd "$snapshot" || exit
export PATH=$snapshot:$PATH PROFILER_STATE_DIR=$WORK/state
# Nothing that identifies this machine is kept.
anonymous() { jq 'walk(if type == "object" then with_entries(select(.key | IN("addresses", "machine_id", "hardware_address", "flags") | not)) else . end)'; }

fill() {
  start_server --config server.toml --database-url "$1"
  profiler import fleet.csv
  for day in 1 2 3; do printf 'node,cpu_single\ndemo-old1,1900%s\n' $day | profiler import -; done
  profiler groups rename group-1 fast
  profiler retire demo-old4
  jq -n --arg now "$(date -u +%FT%TZ)" -f load.jq | post load
  profiler-client slurm --json | post slurm
  echo '{"readings": [{"name": "room", "value": 21.5, "unit": "celsius"}]}' | post readings
  profiler-api --database-url "$1" token issue reader made-up >/dev/null
}

start_postgres
createdb -h "$PROFILER_TEST_POSTGRES" -U profiler snapshot
postgres="postgres:///snapshot?host=$PROFILER_TEST_POSTGRES&user=profiler"
fill "$postgres"
pg_dump --no-owner "$postgres" | grep -vE '^(--|\\(un)?restrict|$)' >postgres.sql
kill "$SERVER"

fill "sqlite:$WORK/profiler.db"
sqlite3 "$WORK/profiler.db" "VACUUM INTO 'profiler.db'"
curl -sS "$PROFILER_SERVER/api-docs/openapi.json" | jq -c . >openapi.json
while read -ra command; do
  { "${command[@]}" --json 2>/dev/null || [ $? = 3 ]; } | anonymous | jq -c --arg command "${command[*]}" '{command: $command, printed: .}'
done <commands.txt >commands.jsonl

kill "$SERVER"
timeout 1 profiler-client --config client.toml agent --no-profile --interval 0.3 || true
mkdir spool
cp "$WORK"/state/spool/spooled/*.jsonl spool
