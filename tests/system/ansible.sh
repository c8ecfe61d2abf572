#!/bin/bash
# A whole installation from an inventory alone, a node that is added later, a second run that changes
# nothing, and the removal. The server's host has firewalld, sudo as Red Hat sets it up, and no Postgres.
source tests/system/common.sh
need_debian postgresql openssl dpkg-dev python3-apt
start_hosts 2
echo "gone ansible_host=10.77.0.99" >>"$WORK/hosts/inventory.ini"

# The hosts have no route out, so h1 gets a repository of its own, and loses this machine's Postgres.
apt-get update -qq
wanted=(firewalld sudo postgresql postgresql-common "$(apt-cache depends postgresql | awk '$1 == "Depends:" {print $2; exit}')")
mapfile -t downloads < <(apt-get install -s --reinstall --no-install-recommends "${wanted[@]}" | awk '$1 == "Inst" {print $2}')
mkdir "$WORK/hosts/h1/scratch/debs"
(cd "$WORK/hosts/h1/scratch/debs" && apt-get download -qq "${downloads[@]}" 2>/dev/null && dpkg-scanpackages . >Packages 2>/dev/null)
on_host h1 "bash -e" >"$WORK/prepare.log" 2>&1 <<'END' || { tail "$WORK/prepare.log"; fail "h1 could not be prepared"; }
export DEBIAN_FRONTEND=noninteractive
mv /scratch/debs /opt; mkdir -p /var/cache/apt/archives/partial /var/cache/debconf /var/log/apt
rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/* /usr/sbin/policy-rc.d /etc/postgresql /var/lib/postgresql
echo 'deb [trusted=yes] file:/opt/debs ./' >/etc/apt/sources.list
apt-get purge -y postgresql-common </dev/null
apt-get update </dev/null
apt-get install -y --no-install-recommends firewalld sudo </dev/null
sed -i 's|secure_path=.*|secure_path="/sbin:/bin:/usr/sbin:/usr/bin"|' /etc/sudoers
systemctl start firewalld
END
# A proxy for the logins on h1, at a port of that host where nothing listens.
on_host h1 'echo "export https_proxy=http://127.0.0.1:9" >/root/.bashrc'

cat >"$WORK/settings.json" <<END
{"profiler_binaries": "$PROFILER_TEST_BIN", "profiler_scratch": "/scratch", "profiler_batch": 1,
 "profiler_benchmarks": {"hpl": {"command": ["echo", "2500"]}}, "profiler_metrics": {"hpl": {"unit": "GFLOP/s"}},
 "profiler_client_settings": "[nice]\\ncpu_percent = 50\\nenforce = false", "profiler_server_settings": {"profiles": {"at_once": 1}},
 "profiler_owners": {"h[2-3]": ["users"]}, "profiler_enforce_owners": true}
END
run() { playbook run_profiler.yml -v -e "@$WORK/settings.json" "${@:2}" >"$WORK/$1.log"; }
install() { run "$@" || { tail -40 "$WORK/$1.log"; fail "the $1 run failed"; }; }

mkdir "$WORK/newer" && echo GLIBC_2.99 >"$WORK/newer/profiler"
if run newer --limit h1 -e "profiler_binaries=$WORK/newer"; then fail "programs for a newer glibc were installed"; fi
grep -q "need glibc 2.99" "$WORK/newer.log" || fail "the glibc is not named"
install foreseen --check --limit h1,h2
grep -q "server would be installed on h1" "$WORK/foreseen.log" || fail "--check does not foresee the installation"

install first --limit h1,gone
grep -q "did not answer, or failed: gone" "$WORK/first.log" || fail "the unreachable host is not listed"
install added --limit h2
grep -q "2 groups on the suite" "$WORK/added.log" || fail "the groups are not printed"
if grep -E 'cp_[0-9a-f]{48}|PRIVATE KEY' "$WORK"/{first,added}.log >/dev/null; then fail "a secret is in Ansible's output"; fi
expect "the port in firewalld" "$(on_host h1 'firewall-cmd --list-ports; firewall-cmd --permanent --list-ports' | xargs)" "8080/tcp 8080/tcp"
grep -q "Setting up postgresql-common" "$WORK/first.log" || fail "the playbook did not install Postgres"
expect "the tokens under sudo" "$(on_host h1 sudo profiler-api token list --json | jq '.tokens | length')" 4
expect "the merged settings" "$(on_host h2 cat /etc/cluster-profiler/client.toml | grep -cE '"(cpu_percent" = 50|enforce" = true)')" 2
as_user() { on_host h2 setpriv --reuid nobody --regid nogroup --clear-groups env -i /usr/local/bin/profiler "$@"; }
all_online() { as_user status --json | jq -e '[.nodes[] | select(.state != "offline") | [.name] + .owners] == [["h1"], ["h2", "users"]]'; }
eventually "a user with no flags sees both agents" all_online
if as_user retire h1 2>/dev/null; then fail "a user could retire a node"; fi
expect "the units" "$(on_host h2 systemctl is-active profiler-agent profiler-nice | xargs)" "active active"
expect "the agent's user" "$(on_host h2 "ps -o user:20= -p \$(systemctl show -P MainPID profiler-agent)")" cluster-profiler
on_host h1 "systemd-analyze verify --recursive-errors=no /etc/systemd/system/profiler-*.service"

changes() { grep -E '^h[12] .*changed=' "$WORK/$1.log" | grep -o 'changed=[0-9]*' | xargs; }
install second --limit h1,h2
expect "changes in a second run" "$(changes second)" "changed=0 changed=0"
install checked --check --limit h1
expect "changes that --check foresees" "$(changes checked)" "changed=0"

profiles() { on_host h1 "cd / && runuser -u postgres -- psql -At profiler -c 'SELECT count(*) FROM profiles'"; }
on_host h1 "sudo profiler --token-file /var/lib/cluster-profiler-server/admin-token reprofile h1"
# Each look over SSH makes the host busy, so it is left alone for long enough between them.
has_three() { sleep 20 && on_host h1 journalctl -u profiler-agent >"$WORK/agent.log" && [ "$(profiles)" = 3 ]; }
eventually "the sandboxed agent takes a profile" has_three
expect "it has every score" "$(as_user export json | jq -c '.profiles[-1] | [(.scores | length), .inventory.scratch.path]')" '[10,"/scratch/cluster-profiler"]'
expect "the site's metric is a label" "$(as_user node h1 --json | jq -r '.labels["hpl-score"]')" 2500

playbook remove_profiler.yml --limit h1,h2 -e profiler_scratch=/scratch >"$WORK/remove.log" || { tail -40 "$WORK/remove.log"; fail "the removal failed"; }
for host in h1 h2; do
  expect "what is left on $host" "$(on_host $host 'ls -d /usr/{,local/}bin/profiler* /etc/cluster-profiler* /etc/systemd/system/profiler* /scratch/* 2>/dev/null; pgrep profiler' || true)" ""
done
expect "the data stays" "$(profiles)" 3
expect "the ports that are open" "$(on_host h1 firewall-cmd --list-ports)" ""

playbook remove_profiler.yml --limit h1 -e profiler_remove_data=true >"$WORK/purge.log" || { tail -40 "$WORK/purge.log"; fail "the data was not removed"; }
expect "what is left of the data" "$(on_host h1 "cd /; ls -d /var/lib/cluster-profiler*; id profiler-api; runuser -u postgres -- psql -Atl | grep profiler" 2>/dev/null || true)" ""
