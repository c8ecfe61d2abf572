#!/bin/bash
# The lab's guide and then Slurm's, with the manual's own commands, from a clean copy of the repository. h1 has the
# server, slurmctld and slurmdbd, h2 is the login node, and h3 and h4 compute. It measures speed, so it needs a quiet machine.
source tests/system/common.sh
need_debian postgresql openssl sudo slurmctld slurmd slurm-client slurmdbd munge mariadb-server
start_hosts 4
# The polls are far apart, so that they do not make the hosts busy.
WAIT_TIMEOUT=420 PAUSE=4

mkdir "$WORK/clone"
git ls-files -z | xargs -0 cp --parents -t "$WORK/clone"
cd "$WORK/clone"
# The guides have the reader list the machines. `portable` tests the playbook's own build of the programs.
{ sed '/^h1 /d' "$WORK/hosts/inventory.ini"; printf '[server]\n%s\n[all:vars]\nprofiler_batch=1\nprofiler_binaries=%s\n' \
  "$(grep '^h1 ' "$WORK/hosts/inventory.ini")" "$PROFILER_TEST_BIN"; } >ansible/inventory.example.ini

follow() { beside_hosts bash -ec "$(manual_block "$@")" </dev/null >"$WORK/playbook.log" 2>&1 || { tail -40 "$WORK/playbook.log"; fail "$1.md: $2"; }; }
as_user() { on_host h2 "cd / && setpriv --reuid nobody --regid nogroup --clear-groups env -i PATH=/usr/local/bin:/usr/bin sh -c ${1@Q}"; }
says() { as_user "$1" | grep -q "$2"; }
picks() { [ "$(as_user 'profiler pick --plain')" = "$1" ]; }

follow lab "cp inventory.example.ini"
grep -q 'group-2' "$WORK/playbook.log" || fail "the playbook does not end with the groups"
eventually "any user gets the fastest machine" picks h4
crontab=$(manual_block lab '0 8 * * *' | cut -d' ' -f6-)
expect "the crontab's mail while all is well" "$(as_user "$crontab")" ""
repair=$(manual_block lab "profiler maintenance" | sed s/node07/h4/)
sed '/profiler return/,$d' <<<"$repair" | on_host h1 bash -e >/dev/null
eventually "a machine in maintenance is not picked" picks h2
sed '/profiler maintenance/d' <<<"$repair" | on_host h1 bash -e >/dev/null
eventually "it is measured again, and returns" picks h4
mkdir ansible/group_vars
for host in h2 h3 h4; do on_host $host groupadd physics; done
manual_block lab profiler_owners | sed 's/node\[01-04\].lab/h[3-4]/' >ansible/group_vars/all.yml
follow slurm "ansible-playbook"
eventually "the owners are shown" says "profiler owners" physics
(cd ansible && beside_hosts ansible-playbook remove_profiler.yml -e profiler_remove_data=true </dev/null 2>&1 | cat >"$WORK/removal.log")

cat >"$WORK/slurm.conf" <<END
ClusterName=site
SlurmctldHost=h1(10.77.0.11)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=10.77.0.11
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=h3 NodeAddr=10.77.0.13 CPUs=1
NodeName=h4 NodeAddr=10.77.0.14 CPUs=1
PartitionName=batch Nodes=ALL Default=YES State=UP
END
for host in h1 h2 h3 h4; do
  for number in 1 2 3 4; do echo "10.77.0.1$number h$number"; done | on_host $host 'cat >>/etc/hosts'
  on_host $host 'cat >/etc/slurm/slurm.conf && install -d -o munge -m 700 /var/log/munge && systemctl start munge' <"$WORK/slurm.conf"
done
on_host h1 bash -e <<'END'
install -d -o mysql /run/mysqld
systemctl start mariadb
mariadb -e "CREATE USER slurm@localhost IDENTIFIED BY 'rig'; GRANT ALL ON slurm_acct_db.* TO slurm@localhost"
printf '%s\n' DbdHost=localhost SlurmUser=slurm StorageType=accounting_storage/mysql StorageUser=slurm StoragePass=rig |
  install -o slurm -m 600 /dev/stdin /etc/slurm/slurmdbd.conf
systemctl start slurmdbd
END
eventually "slurmdbd answers" on_host h1 sacctmgr list cluster
on_host h1 systemctl start slurmctld
# These hosts have no cgroup controllers, and slurmd fails when it tries to detect them.
for host in h3 h4; do on_host $host 'echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf && systemctl start slurmd'; done
job_runs_on() { [ "$(as_user 'srun --immediate=10 --chdir / hostname')" = "$1" ]; }
eventually "Slurm gives a job to the slow node" job_runs_on h3

for host in h1 h2; do manual_block slurm useradd | on_host $host bash -e; done
manual_block slurm profiler_slurm_host >ansible/group_vars/all.yml
if (follow slurm "ansible-playbook") >/dev/null 2>&1; then fail "the playbook takes a login node that is not in the inventory"; fi
grep -q 'profiler_slurm_host is login1.lab' "$WORK/playbook.log" || fail "the playbook does not name the unknown login node"
sed -i s/login1.lab/h2/ ansible/group_vars/all.yml
follow slurm "ansible-playbook"
eventually "the collector says what it would change" on_host h2 "journalctl -u profiler-agent | grep -i 'would.*Weight'"
says "profiler utilisation --by group" ALLOCATED || fail "utilisation has nothing from Slurm"
expect "the weights in a dry run" "$(as_user 'sinfo -h -N -o %w' | xargs)" "1 1"

sed -i 's/"dry-run"/"on"/g' ansible/group_vars/all.yml
on_host h2 "yes | $(manual_block slurm sacctmgr)" >/dev/null
follow slurm "ansible-playbook"
eventually "the nodes have their groups" says 'sinfo -N -o "%N %w %f"' 'h4 [0-9]* group-'
eventually "a job goes to the fast node" job_runs_on h4

"$ROOT/tests/rigs/hosts.sh" throttle "$WORK/hosts" 4 50000
on_host h1 "PROFILER_TOKEN_FILE=/var/lib/cluster-profiler-server/admin-token profiler reprofile h4" >/dev/null
eventually "a throttled node is drained" says "sinfo -R" 'cluster-profiler.*h4'
[[ $(as_user "$crontab" || true) == *"The CPU is slow"* ]] || fail "the crontab's mail does not say what is wrong"
"$ROOT/tests/rigs/hosts.sh" throttle "$WORK/hosts" 4 -1
eventually "after its repair it returns by itself" says "sinfo -h -n h4 -o %T" '^idle$'
eventually "and takes jobs again" job_runs_on h4
