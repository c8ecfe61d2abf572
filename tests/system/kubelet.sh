#!/bin/bash
# The chart on two real Nodes, with Postgres and the start-up gate. The Nodes are emulated, so this
# takes about a quarter of an hour, and runs only by name or under --all.
source tests/system/common.sh
need_debian etcd-server postgresql curl openssl openssh-client iproute2 jq socat mmdebstrap e2fsprogs buildah debootstrap
need_conda kubernetes-server kubernetes-client kubernetes-node kubernetes-helm coredns
need_qemu
# The polls are far apart, so that they do not make the Nodes busy.
WAIT_TIMEOUT=420 PAUSE=5
export HELM_CACHE_HOME=$WORK/helm HELM_CONFIG_HOME=$WORK/helm HELM_DATA_HOME=$WORK/helm
export PROFILER_TEST_KUBECONFIG=$TOOLS/kubelet/kubeconfig
chart() { helm --kubeconfig "$PROFILER_TEST_KUBECONFIG" "$@"; }
nodes() { "$ROOT/tests/rigs/kubelet.sh" "$1" "$TOOLS/kubelet" "${@:2}"; }
on_node() { NODE=$1 nodes exec "${@:2}"; }
node_is() { kube get node "$1" -o json | jq -e "$2"; }
cli() { nodes hub env no_proxy='*' PROFILER_SERVER=https://localhost:8080 PROFILER_CA_FILE="$WORK/ca.crt" PROFILER_TOKEN="$TOKEN" profiler "$@"; }
cli_says() { cli "${@:2}" --json | jq -e "$1"; }
labels() { kube get node "$1" -o json | jq -c '.metadata.labels | with_entries(select(.key | test("^profiler.internal/")))'; }
is_released='[.spec.taints[]?.key] | index("profiler.internal/starting") | not'

[ -e "$TOOLS/kubelet/disk.img" ] || nodes image
"$ROOT/tests/rigs/image.sh" "$TOOLS/image" "$ROOT" "$PROFILER_TEST_BIN" >"$WORK/image.log" 2>&1
nodes up 2 >/dev/null
at_exit nodes down
at_exit eval "kube get pods -o wide >$WORK/pods.log; kube logs -l app.kubernetes.io/instance --prefix --tail 200 >>$WORK/pods.log 2>&1"
nodes load "$TOOLS/image/image.tar" >/dev/null

# Postgres runs on this machine, and is relayed into the Nodes' network.
start_postgres
createdb -h "$WORK/postgres" -U profiler chart
"$ROOT/tests/rigs/kubelet.sh" hub "$TOOLS/kubelet" socat TCP-LISTEN:5432,fork,reuseaddr "UNIX-CONNECT:$WORK/postgres/.s.PGSQL.5432" &
at_exit kill $!
kube create secret generic database --from-literal url=postgres://profiler@10.78.0.1/chart >/dev/null

# The second Node leaves, to join later. It has the static CPU manager, and an OS of its own.
on_node n2 'systemctl stop kubelet && rm /var/lib/kubelet/cpu_manager_state &&
  sed -i "s/^PRETTY_NAME=.*/PRETTY_NAME=\"Rig Linux\"/" /usr/lib/os-release &&
  sed -i "s|--node-ip|--node-labels node.kubernetes.io/instance-type=emulated --housekeeping-interval 5m &|" /etc/systemd/system/kubelet.service &&
  systemctl daemon-reload && cat >>/etc/rig/kubelet.yaml' <<END
registerWithTaints: [{key: profiler.internal/starting, effect: NoSchedule}]
cpuManagerPolicy: static
kubeReserved: {cpu: 100m}
END
kube delete node n2 >/dev/null

# Under emulation the server's Node is never quiet enough for a reliable profile, so it has no agent.
cat >"$WORK/values.yaml" <<END
image: {repository: localhost/cluster-profiler}
labels: {mode: write}
agent:
  nodeSelector: {kubernetes.io/hostname: n2}
server:
  databaseSecret: database
  nodeSelector: {kubernetes.io/hostname: n1}
  settings: labels.gate_timeout = "30m"
END
chart install profiler helm/cluster-profiler -f "$WORK/values.yaml" >"$WORK/notes"
TOKEN=$(kube get secret profiler-admin -o json | jq -r '.data.token | @base64d')
kube rollout status deployment profiler --timeout 10m >/dev/null
kube get secret profiler-tls -o json | jq -r '.data["ca.crt"] | @base64d' >"$WORK/ca.crt"
server=$(kube get pods -l app.kubernetes.io/component=server -o json | jq -r '.items[0].status.podIP')
"$ROOT/tests/rigs/kubelet.sh" hub "$TOOLS/kubelet" socat TCP-LISTEN:8080,fork,reuseaddr "TCP:$server:8080" &
at_exit kill $!

on_node n2 systemctl start kubelet
eventually "a new Node waits at the gate" cli_says '.kubernetes.gated == ["n2"]' labels
# An idle kubelet and containerd take a third of an emulated core, so that every profile would count as busy.
# They get less until the Node has been measured.
kube rollout status daemonset profiler-agent --timeout 10m >/dev/null
on_node n2 systemctl set-property --runtime system.slice CPUQuota=15%
eventually "it is released" node_is n2 "$is_released"
on_node n2 systemctl set-property --runtime system.slice CPUQuota=
expect "it was measured first" "$(node_is n2 '.metadata.labels["profiler.internal/cpu-single"]')" '"3"'
kube label node n1 node.kubernetes.io/instance-type=emulated >/dev/null
eventually "another of its type has provisional labels" node_is n1 '.metadata.labels["profiler.internal/provisional"] == "true"'
expect "the inventory is the host's" "$(cli export json | jq -r '[.profiles[] | select(.node == "n2")][0].inventory.system | "\(.os) \(.machine_id)"')" \
  "Rig Linux $(on_node n2 cut -c-12 /etc/machine-id)"
expect "its agent can run every check" "$(cli node n2 --json | jq -c .unchecked)" null

# The guide's repair, in a shell that has run the lines that the chart prints.
as_admin() { (cd "$WORK" && KUBECONFIG=$PROFILER_TEST_KUBECONFIG KUBECACHEDIR=$WORK/kube-cache no_proxy='*' bash -e); }
notes=$(sed -n 's/^  //; s/ 8080 &/ 18443:8080 >forward.log \&/; s/localhost:8080/localhost:18443/; /^kubectl\|^export/p' "$WORK/notes")
in_guide() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  printf '%s\n' "$notes" 'trap "kill $!" EXIT' 'until grep -q Forwarding forward.log; do kill -0 $!; sleep 1; done' "$1" | as_admin
}
in_maintenance='any(.spec.taints[]?; .key == "profiler.internal/maintenance")'
repair=$(manual_block kubernetes "profiler maintenance" | sed s/NODE/n2/)
in_guide "$(head -2 <<<"$repair")"
eventually "a Node in maintenance is tainted" node_is n2 "$in_maintenance"
on_node n2 systemctl set-property --runtime system.slice CPUQuota=15%
in_guide "$(tail -2 <<<"$repair")"
eventually "it returns after a good profile" node_is n2 "($in_maintenance) | not"
on_node n2 systemctl set-property --runtime system.slice CPUQuota=
manual_block kubernetes "token issue" | sed 's/ -n profiler//' | as_admin | grep -q '^cp_' || fail "the manual's command issues no token"
before=$(labels n2)

# The agent now profiles whatever else runs, to show what becomes of such a profile.
chart upgrade profiler helm/cluster-profiler -f "$WORK/values.yaml" --set-string 'agent.settings=agent.quiet_cores = 9999' >/dev/null
kube rollout status daemonset profiler-agent --timeout 10m >/dev/null

pod() {
  jq -n --arg name "$1" --argjson resources "$2" '{apiVersion: "v1", kind: "Pod", metadata: {name: $name}, spec: {
    nodeName: "n2", terminationGracePeriodSeconds: 0,
    containers: [{name: "work", image: "localhost/busybox:rig", command: ["sh", "-c", "while :; do :; done"], resources: $resources}]}}' |
    kube create -f - >/dev/null
  kube wait --for condition=Ready "pod/$1" --timeout 5m >/dev/null
}
has_busy_profile() { cli_says ".busy_runs > $1" node n2; }
profile_while_busy() {
  local runs
  runs=$(cli_says .busy_runs node n2)
  cli reprofile n2 >/dev/null
  eventually "$1: the profile is marked as busy" has_busy_profile "$runs"
  expect "$1: its labels stand" "$(labels n2)" "$before"
  expect "$1: it has lost nothing" "$(cli_says '[.findings[] | select(.kind == "hardware_lost")] | length' node n2)" 0
  expect "$1: all its cores count" "$(cli_says '.nodes[] | select(.name == "n2") | .usable_cores == 2 and .free_cores < 1.2' status)" true
}

pod guaranteed '{"limits": {"cpu": "1", "memory": "64Mi"}}'
profile_while_busy "beside a Pod with a CPU of its own"
kube delete pod guaranteed >/dev/null

pod burstable1 '{"requests": {"cpu": "800m"}}'
pod burstable2 '{"requests": {"cpu": "800m"}}'
profile_while_busy "on a full Node"
kube delete pod burstable1 burstable2 >/dev/null

chart uninstall profiler --timeout 10m >/dev/null
expect "uninstalling removes our labels" "$(labels n1)$(labels n2)" '{}{}'
