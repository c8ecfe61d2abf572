#!/bin/bash
# What each part begins with: the built programs, a work folder, and rigs that stop when it ends.
set -euo pipefail
source tests/tools.sh
ROOT=$PWD
export PROFILER_TEST_BIN=${CARGO_TARGET_DIR:-$ROOT/target}/release
export PATH=$PROFILER_TEST_BIN:$PATH
WORK=$(mktemp -d /var/tmp/profiler.XXXXXX)
chmod 755 "$WORK"
unset KUBECONFIG PROFILER_SERVER PROFILER_TOKEN PROFILER_CONFIG PROFILER_DATABASE_URL
export XDG_CONFIG_HOME=$WORK/config XDG_DATA_HOME=$WORK/data

UNDO=()
at_exit() { UNDO=("$(printf '%q ' "$@")" "${UNDO[@]}"); }
clean_up() {
  local status=$? step
  for step in "${UNDO[@]}"; do eval "$step" || true; done
  if [ $status = 0 ]; then rm -rf "$WORK"; else echo "the logs are in $WORK" >&2; fi
}
trap clean_up EXIT

rig() {
  "$ROOT/tests/rigs/$1.sh" up "$WORK/$1" "${@:2}" >/dev/null
  at_exit "$ROOT/tests/rigs/$1.sh" down "$WORK/$1"
}

start_postgres() {
  need_debian postgresql
  rig postgres
  export PROFILER_TEST_POSTGRES=$WORK/postgres
}

start_kubernetes() {
  need_debian etcd-server curl openssl jq
  need_conda kubernetes-server kubernetes-client
  rig k8s
  export PROFILER_TEST_KUBECONFIG=$WORK/k8s/kubeconfig
}

start_hosts() {
  need_debian openssh-server openssh-client iproute2 systemd dbus python3 jq
  need_python ansible-core
  rig hosts "$1"
}

# Runs a command on the hosts' network, where this machine is 10.77.0.1.
beside_hosts() { "$ROOT/tests/rigs/hosts.sh" exec "$WORK/hosts" "$@"; }
on_host() { beside_hosts ssh -F "$WORK/hosts/ssh_config" "$@"; }
playbook() { (cd "$ROOT/ansible" && beside_hosts ansible-playbook -i "$WORK/hosts/inventory.ini" "$@" </dev/null 2>&1); }
kube() { kubectl --kubeconfig "$PROFILER_TEST_KUBECONFIG" --cache-dir "$WORK/kube-cache" "$@"; }

# Runs one file of tests/tests, with the tests that need services.
cargo_test() { cargo test --workspace --locked --test "$1" -- --include-ignored "${@:2}"; }

# manual_block PAGE TEXT: the first fenced block of docs/PAGE.md that holds the text.
manual_block() {
  awk -v RS='```' -v text="$2" 'NR % 2 == 0 && index($0, text) { sub(/^[a-z]*\n/, ""); printf "%s", $0; exit }' "$ROOT/docs/$1.md" | grep .
}

fail() { echo "FAILED: $*" >&2; exit 1; }
expect() { [ "$2" = "$3" ] || fail "$1: expected $3, got $2"; echo "ok: $1"; }
eventually() {
  local end=$((SECONDS + ${WAIT_TIMEOUT:-90}))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < end)) || fail "gave up waiting until $1"
    sleep "${PAUSE:-0.2}"
  done
  echo "ok: $1"
}

# A server on SQLite, or on the database in PROFILER_DATABASE_URL. Its process is $SERVER.
start_server() {
  profiler-api serve --listen 127.0.0.1:0 "$@" >"$WORK/server.log" 2>&1 &
  SERVER=$!
  at_exit eval "kill $SERVER 2>/dev/null"
  eventually "the server listens" grep -q '^Listening on' "$WORK/server.log"
  PROFILER_SERVER=$(sed -n 's/^Listening on //p' "$WORK/server.log")
  export PROFILER_SERVER
}

post() {
  curl -sS --fail-with-body --noproxy '*' -H "Authorization: Bearer $(cat "$XDG_DATA_HOME/cluster-profiler/admin-token")" \
    --data-binary @- -o /dev/null "$PROFILER_SERVER/api/v1/$1"
}
