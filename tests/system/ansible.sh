#!/bin/bash
# A whole installation from an inventory alone, a second run that changes nothing, and its removal.
source tests/system/common.sh
need_debian postgresql openssl
start_hosts 2
echo "gone ansible_host=10.77.0.99" >>"$WORK/hosts/inventory.ini"
export no_proxy='*' NO_PROXY='*'
cat >"$WORK/settings.json" <<END
{"profiler_binaries": "$PROFILER_TEST_BIN", "profiler_scratch": "/scratch", "profiler_batch": 1,
 "profiler_benchmarks": {"hpl": {"command": ["echo", "2500"]}}, "profiler_metrics": {"hpl": {"unit": "GFLOP/s"}},
 "profiler_owners": {"h[2-3]": ["users"]}, "profiler_enforce_owners": true}
END
install() { playbook run_profiler.yml -v -e "@$WORK/settings.json" >"$WORK/$1.log" || { tail -40 "$WORK/$1.log"; fail "the $1 run failed"; }; }

install first
grep -q "did not answer, or failed: gone" "$WORK/first.log" || fail "the unreachable host is not listed"
grep -q "2 groups on the suite" "$WORK/first.log" || fail "the groups are not printed"
if grep -E 'cp_[0-9a-f]{48}|PRIVATE KEY' "$WORK/first.log" >/dev/null; then fail "a secret is in Ansible's output"; fi
as_user() { on_host h2 setpriv --reuid nobody --regid nogroup --clear-groups env -i /usr/local/bin/profiler "$@"; }
all_online() { as_user status --json | jq -e '[.nodes[] | select(.state != "offline") | [.name] + .owners] == [["h1"], ["h2", "users"]]'; }
eventually "a user with no flags sees both agents" all_online
if as_user retire h1 2>/dev/null; then fail "a user could retire a node"; fi
expect "the units" "$(on_host h2 systemctl is-active profiler-agent profiler-nice | xargs)" "active active"
expect "the agent's user" "$(on_host h2 "ps -o user:20= -p \$(systemctl show -P MainPID profiler-agent)")" cluster-profiler
on_host h1 "systemd-analyze verify --recursive-errors=no /etc/systemd/system/profiler-*.service"

install second
expect "changes in a second run" "$(grep -E '^h[12] .*changed=' "$WORK/second.log" | grep -o 'changed=[0-9]*' | xargs)" "changed=0 changed=0"

profiles() { on_host h1 "cd / && runuser -u postgres -- psql -At profiler -c 'SELECT count(*) FROM profiles'"; }
on_host h1 "profiler --token-file /var/lib/cluster-profiler-server/admin-token reprofile h1"
# Each look over SSH makes the host busy, so it is left alone for long enough between them.
has_three() { sleep 20 && on_host h1 journalctl -u profiler-agent >"$WORK/agent.log" && [ "$(profiles)" = 3 ]; }
eventually "the sandboxed agent takes a profile" has_three
expect "it has every score" "$(as_user export json | jq -c '.profiles[-1] | [(.scores | length), .inventory.scratch.path]')" '[10,"/scratch/cluster-profiler"]'
expect "the site's metric is a label" "$(as_user node h1 --json | jq -r '.labels["hpl-score"]')" 2500

playbook remove_profiler.yml --limit h1,h2 -e profiler_scratch=/scratch >"$WORK/remove.log" || { tail -40 "$WORK/remove.log"; fail "the removal failed"; }
for host in h1 h2; do
  expect "what is left on $host" "$(on_host $host 'ls -d /usr/local/bin/profiler* /etc/cluster-profiler* /etc/systemd/system/profiler* /scratch/* 2>/dev/null; pgrep profiler' || true)" ""
done
expect "the data stays" "$(profiles)" 3
