#!/bin/bash
# A whole installation from an inventory alone, a node that is added later, a second run that changes
# nothing, a host that has lost its tokens, the manual's backup and restore, and the removal. The server's
# host has firewalld, sudo as Red Hat sets it up, and no Postgres.
source tests/system/common.sh
need_debian postgresql openssl dpkg-dev python3-apt curl
start_hosts 2
echo "gone ansible_host=10.77.0.99" >>"$WORK/hosts/inventory.ini"

# The hosts have no route out, so h1 gets a repository of its own, and loses this machine's Postgres.
apt-get update -qq
wanted=(firewalld sudo postgresql postgresql-common "$(apt-cache depends postgresql | awk '$1 == "Depends:" && !seen++ {print $2}')")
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
# h2 has two mounts that the sandbox would hide, and state folders as release 0.2.0 left them.
on_host h2 "bash -e" <<'END'
mkdir /var/tmp/data; mount -t tmpfs tmpfs /home; mount -t tmpfs tmpfs /var/tmp/data
mkdir -m 755 /var/lib/cluster-profiler-{agent,nice,nice/nice}
useradd --uid 2000 --no-create-home guest
END
mkdir "$WORK/hosts/host_vars"
cat >"$WORK/hosts/host_vars/h2.yml" <<'END'
profiler_client_settings: |
  nice = {cpu_percent = 20, enforce = false}
  checks = {interval = "5s", file_systems = ["/home", "/var/tmp/data"]}
END

cat >"$WORK/settings.json" <<END
{"profiler_binaries": "$PROFILER_TEST_BIN", "profiler_scratch": "/scratch", "profiler_batch": 1,
 "profiler_benchmarks": {"hpl": {"command": ["echo", "2500"]}}, "profiler_metrics": {"hpl": {"unit": "GFLOP/s"}},
 "profiler_server_settings": {"profiles": {"at_once": 1}},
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
install added --limit h2 --diff
grep -q "2 groups on the suite" "$WORK/added.log" || fail "the groups are not printed"
if grep -E 'cp_[0-9a-f]{48}|PRIVATE KEY' "$WORK"/{first,added}.log >/dev/null; then fail "a secret is in Ansible's output"; fi
grep -q cpu_percent "$WORK/added.log" || fail "--diff does not show settings that hold no token"
expect "the port in firewalld" "$(on_host h1 'firewall-cmd --list-ports; firewall-cmd --permanent --list-ports' | xargs)" "8080/tcp 8080/tcp"
grep -q "Setting up postgresql-common" "$WORK/first.log" || fail "the playbook did not install Postgres"
expect "the tokens under sudo" "$(on_host h1 sudo profiler-api token list --json | jq '.tokens | length')" 4
expect "the merged settings" "$(on_host h2 cat /etc/cluster-profiler/client.toml | grep -cE '"(cpu_percent" = 20|enforce" = true)')" 2
as_user() { on_host h2 setpriv --reuid nobody --regid nogroup --clear-groups env -i /usr/local/bin/profiler "$@"; }
all_online() { as_user status --json | jq -e '[.nodes[] | select(.state != "offline") | [.name] + .owners] == [["h1"], ["h2", "users"]]'; }
eventually "a user with no flags sees both agents" all_online
if as_user retire h1 2>/dev/null; then fail "a user could retire a node"; fi
expect "the units" "$(on_host h2 systemctl is-active profiler-agent profiler-nice | xargs)" "active active"
expect "the agent's user" "$(on_host h2 "ps -o user:20= -p \$(systemctl show -P MainPID profiler-agent)")" cluster-profiler
on_host h1 "systemd-analyze verify --recursive-errors=no /etc/systemd/system/profiler-*.service"

changes() { grep -E '^h[12] .*changed=' "$WORK/$1.log" | grep -o 'changed=[0-9]*' | xargs; }
# The same settings as a map.
cat >"$WORK/hosts/host_vars/h2.yml" <<'END'
profiler_client_settings:
  nice: {cpu_percent: 20, enforce: false}
  checks: {interval: 5s, file_systems: [/home, /var/tmp/data]}
END
install second --limit h1,h2
expect "changes in a second run" "$(changes second)" "changed=0 changed=0"
install checked --check --limit h1
expect "changes that --check foresees" "$(changes checked)" "changed=0"

profiles() { on_host h1 "cd / && runuser -u postgres -- psql -At profiler -c 'SELECT count(*) FROM profiles'"; }
on_host h1 "sudo profiler --token-file /var/lib/cluster-profiler-server/admin-token reprofile h1"
# Each poll over SSH makes the host busy, so the polls are far apart.
has_three() { sleep 20 && on_host h1 journalctl -u profiler-agent >"$WORK/agent.log" && [ "$(profiles)" = 3 ]; }
eventually "the sandboxed agent takes a profile" has_three
expect "it has every score" "$(as_user export json | jq -c '.profiles[-1] | [(.scores | length), .inventory.scratch.path]')" '[10,"/scratch/cluster-profiler"]'
expect "the site's metric is a label" "$(as_user node h1 --json | jq -r '.labels["hpl-score"]')" 2500

failed_checks() { { as_user findings --json || true; } | jq -r '[.findings[] | select(.kind == "check_failed") | .evidence] | join("; ")'; }
expect "the failed checks while the mounts are healthy" "$(failed_checks)" ""
expect "the checks that could not run" "$(as_user node h2 --json | jq -c .unchecked)" null
on_host h2 mount -o remount,ro /home
home_has_failed() { [ "$(failed_checks)" = "the file system /home is read-only" ]; }
PAUSE=2 eventually "a read-only /home is found" home_has_failed
on_host h2 mount -o remount,rw /home
expect "the sandbox where no path needs more" "$(on_host h1 systemctl show -P ProtectHome -P PrivateTmp profiler-agent | xargs)" "yes yes"

# Keeps a core of h2 busy for a while, as the user guest.
guest_runs() { on_host h2 "timeout 8 setpriv --reuid guest --regid guest --clear-groups $1 /dev/zero" || [ $? = 124 ]; }
guest_runs md5sum
is_reported() { as_user owners --json | jq -e '.actions[] | select(.user == "guest" and .program == "md5sum")'; }
PAUSE=2 eventually "the agent reads the journal of owner priority" is_reported
readable() { on_host "$1" "cd / && setpriv --reuid nobody --regid nogroup --clear-groups find /etc/cluster-profiler* /var/lib/cluster-profiler* -prune -readable -exec find {} -readable -type f -printf '%f\n' ';' -printf '%f\n'" | sort | xargs; }
expect "what any user can read on h2" "$(readable h2)" "ca.crt client.toml cluster-profiler profiler.toml reader.token"
expect "what any user can read on h1" "$(readable h1)" \
  "ca.crt ca.crt client.toml cluster-profiler cluster-profiler-server opened-port profiler.toml reader.token tls.ext"
on_host h2 mount -o remount,hidepid=2 /proc
guest_runs sha1sum
on_host h2 grep -q sha1sum /var/lib/cluster-profiler-nice/nice/actions.json || fail "owner priority sees no guest under hidepid"
on_host h2 mount -o remount,hidepid=0 /proc

agent_and_file() { on_host h2 'systemctl show -P MainPID profiler-agent; cksum /etc/cluster-profiler/client.toml'; }
before=$(agent_and_file)
if run misspelt --limit h2 -e '{"profiler_client_settings": {"agent": {"spool_mb": 1}}}'; then fail "a misspelt key was taken"; fi
grep -q spool_mib "$WORK/misspelt.log" || fail "the program's message is not shown"
expect "the agent and its file after a misspelt key" "$(agent_and_file)" "$before"
install secret --limit h2 --diff -e '{"profiler_client_settings": {"token": "very-secret"}}'
if grep -q very-secret "$WORK/secret.log"; then fail "--diff shows a token"; fi
expect "the mode of settings that hold a token" "$(on_host h2 stat -c %a /etc/cluster-profiler/client.toml)" 640
if run namesakes --limit h1,h2 -e profiler_node_name=twin; then fail "two hosts got one name"; fi
grep -q "h1 and h2 have the same node name" "$WORK/namesakes.log" || fail "the hosts with one name are not listed"

# The HTTP status that h2 gets with the node's and the reader's token in a folder.
statuses() {
  on_host h2 "for role in node reader; do curl -s --noproxy '*' -o /dev/null -w '%{http_code}\n' --cacert /etc/cluster-profiler/ca.crt \
    -H \"Authorization: Bearer \$(cat $1/\$role.token)\" https://10.77.0.11:8080/api/v1/tokens/self; done" | xargs
}
on_host h2 'mv /etc/cluster-profiler/*.token /root'
install foreseen-tokens --check --limit h2
expect "the old tokens after --check" "$(statuses /root)" "200 200"
install reimaged --limit h2
expect "the old tokens, and the new" "$(statuses /root) $(statuses /etc/cluster-profiler)" "401 401 200 200"
install settled --limit h2
expect "changes once it has new tokens" "$(changes settled)" "changed=0"

# Runs the first or second block of the manual's section on the server's host.
manual() {
  awk -v wanted="$1" '/^#+ / { is_section = $0 == "### Backup and restore" } /^```$/ { is_block = 0 } is_block
    is_section && /^```sh$/ { is_block = ++blocks == wanted }' docs/deploy.md | on_host h1 bash -e
}
as_admin() { on_host h1 sudo profiler --token-file /var/lib/cluster-profiler-server/admin-token "$@"; }
kept() {
  as_user groups --json | jq -c '[.groups[] | [.name, .nodes]]'
  as_user export json | jq -c '.profiles[:3]' | cksum
  on_host h1 cksum /etc/cluster-profiler-server/ca.key /var/lib/cluster-profiler-server/admin-token
}
as_admin groups rename "$(as_user groups --json | jq -r '.groups[0].name')" renamed
before=$(kept) agent=$(agent_and_file)
manual 1
expect "the backup's files" "$(on_host h1 'stat -c "%a %U %n" /root/profiler*')" "600 root /root/profiler-backup.tar.gz"
playbook remove_profiler.yml --limit h1 -e profiler_remove_data=true >"$WORK/wipe.log" || { tail -40 "$WORK/wipe.log"; fail "the server was not wiped"; }
install empty --limit h1
if as_user status 2>/dev/null; then fail "the wiped server has kept its CA and tokens"; fi
manual 2
samples() { on_host h1 "cd / && runuser -u postgres -- psql -At profiler -c \"SELECT max(taken_us) FROM samples WHERE node = 'h2'\""; }
restored=$(samples)
reports_again() { [ "$(samples)" != "$restored" ] && as_user status; }
PAUSE=2 eventually "h2 reports with its old token and CA" reports_again
expect "h2's agent through all that" "$(agent_and_file)" "$agent"
expect "the groups, profiles, CA key and admin token" "$(kept | xargs -d '\n')" "$(xargs -d '\n' <<<"$before")"
install restored --limit h1,h2
expect "changes to h2 after the restore" "$(changes restored | cut -d' ' -f2)" "changed=0"
as_admin status >/dev/null || fail "the server's own host has not got the restored CA"

count=$(profiles)
playbook remove_profiler.yml --limit h1,h2 -e profiler_scratch=/scratch >"$WORK/remove.log" || { tail -40 "$WORK/remove.log"; fail "the removal failed"; }
for host in h1 h2; do
  expect "what is left on $host" "$(on_host $host 'ls -d /usr/{,local/}bin/profiler* /etc/cluster-profiler* /etc/systemd/system/profiler* /scratch/* 2>/dev/null; pgrep profiler' || true)" ""
done
expect "the data stays" "$(profiles)" "$count"
expect "the ports that are open" "$(on_host h1 firewall-cmd --list-ports)" ""

playbook remove_profiler.yml --limit h1 -e profiler_remove_data=true >"$WORK/purge.log" || { tail -40 "$WORK/purge.log"; fail "the data was not removed"; }
expect "what is left of the data" "$(on_host h1 "cd /; ls -d /var/lib/cluster-profiler*; id profiler-api; runuser -u postgres -- psql -Atl | grep profiler" 2>/dev/null || true)" ""
