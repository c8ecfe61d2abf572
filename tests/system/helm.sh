#!/bin/bash
# The chart on a real control plane. With no kubelet, its server and an agent run here instead,
# with the chart's own settings, certificate, RBAC and Pod tokens.
source tests/system/common.sh
start_kubernetes
need_conda kubernetes-helm
export HELM_CACHE_HOME=$WORK/helm HELM_CONFIG_HOME=$WORK/helm HELM_DATA_HOME=$WORK/helm
chart() { helm --kubeconfig "$PROFILER_TEST_KUBECONFIG" "$@"; }
version=$(kube version -o json | jq -r .serverVersion.gitVersion)
# A render that cannot see the cluster, as Argo CD's.
own_secrets=server.adminTokenSecret=site-admin,server.tlsSecret=site-tls
render() { chart template other helm/cluster-profiler --kube-version "$version" --set $own_secrets "$@"; }
as_json() { kube create --dry-run=client --validate=false -o json -f -; }
# Writes the kubeconfig $WORK/$1, for the ServiceAccount that the other arguments name.
sign_in() { sed "s/token: \"[^\"]*\"/token: \"$(kube create token "${@:2}")\"/" "$PROFILER_TEST_KUBECONFIG" >"$WORK/$1"; }
refused() {
  if "${@:2}" >"$WORK/refusal" 2>&1 || ! grep -q "$1" "$WORK/refusal"; then fail "expected $1 of ${*:2}"; fi
  echo "ok: refused: $1"
}

chart lint --strict --kube-version "$version" helm/cluster-profiler
for values in labels.mode=none server.databaseSecret=db,server.replicas=2; do
  render --set $values | kube apply --dry-run=server -f - >/dev/null
done
expect "the agent on GPU Nodes has their runtime, and requests no GPU" \
  "$(render --set agent.gpus.enabled=true -s templates/agent.yaml |
    kube create --dry-run=server -o json -f - | jq -sc 'map(.spec.template.spec | [.runtimeClassName,
      (.affinity | .. | .operator? // empty), (.containers[0].resources | [.[] | keys[]])])')" \
  '[[null,"DoesNotExist",["cpu","memory"]],["nvidia","Exists",["cpu","memory"]]]'
expect "the agent's capabilities" \
  "$(render -s templates/agent.yaml | as_json | jq -c '.spec.template.spec.containers[0].securityContext.capabilities')" \
  '{"add":["SYSLOG"],"drop":["ALL"]}'
# A key of the settings that these values give, read by another parser.
setting() {
  render -s templates/settings.yaml "${@:3}" | as_json | jq -r --arg file "$1" '.data[$file] // empty' |
    python3 -c 'import json, sys, tomllib; print(json.dumps(tomllib.loads(sys.stdin.read())))' | jq -c "$2"
}
printf '[kubernetes]\nconcurrency = 4\ndry_run = false\n[[webhooks]]\nurl = "http://127.0.0.1/a?b&c"\n' >"$WORK/extra.toml"
expect "settings as text are merged, but do not end a dry run" \
  "$(setting server.toml '[.kubernetes[("concurrency", "labels", "dry_run")], .webhooks[0].url]' --set-file server.settings="$WORK/extra.toml")" \
  '[4,true,true,"http://127.0.0.1/a?b&c"]'
expect "and so is a map" "$(setting client.toml '[.agent.spool_mib, .scratch]' --set-json 'agent.settings={"agent": {"spool_mib": 8, "interval": null}}')" '[8,"/scratch"]'

expect "steering is one value" "$(setting server.toml .labels --set labels.steer=true,server.settings.labels.tarema=true)" '{"steer":true,"tarema":true}'

zones='{"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
  {"matchExpressions": [{"key": "a", "operator": "Exists"}]}, {"matchExpressions": [{"key": "b", "operator": "Exists"}]}]}}}'
digest=sha256:$(printf '%064d' 7)
render --set agent.gpus.enabled=true,image.digest="$digest",ingress.enabled=true,ingress.host=profiler.example \
  --set 'agent.podLabels.team=7,server.podAnnotations.note=true,server.podLabels.app\.kubernetes\.io/component=mine' \
  --set-json "agent.affinity=$zones" --set-json "server.affinity=$zones" | kube create --dry-run=server -o json -f - >"$WORK/usual"
usual() { jq -sc "map(select(.kind == \"$1\") | $2)" "$WORK/usual"; }
expect "the site's affinity is combined with the chart's" "$(usual DaemonSet '[.. | .matchExpressions? // empty | map(.operator) | join("+")]')" \
  '[["Exists+DoesNotExist","Exists+DoesNotExist"],["Exists+Exists","Exists+Exists"]]'
expect "labels become text" "$(usual DaemonSet .spec.template.metadata.labels.team)" '["7","7"]'
expect "the server has its values, and keeps the labels that select it" "$(usual Deployment '.spec.template |
  [.metadata.annotations.note, .metadata.labels["app.kubernetes.io/component"], (.spec.affinity | keys[0]), (.spec.containers[0].image | split("@")[1])]')" \
  "[[\"true\",\"server\",\"nodeAffinity\",\"$digest\"]]"
expect "the Ingress leads to the server" "$(usual Ingress '.spec | [.tls[0].hosts[0], .rules[0].http.paths[0].backend.service.name]')" '[["profiler.example","other"]]'
refused "needs ingress.host" render --set ingress.enabled=true
refused "serviceMonitor.tokenSecret" render --set serviceMonitor.enabled=true
render --set serviceMonitor.enabled=true,serviceMonitor.tokenSecret=reader -s templates/servicemonitor.yaml |
  grep -qF 'credentials: { name: "reader", key: token }' || fail "the ServiceMonitor has no token"
render --set serviceMonitor.enabled=true,server.settings.open_reads=true >/dev/null

refused "go under server.settings" render --set labels.taint_degraded=true
refused "keepOnUninstall.*boolean" render --set labels.keepOnUninstall=no
refused "name them in server.adminTokenSecret and server.tlsSecret" render --set server.tlsSecret=
refused "cannot see the cluster" render --set server.adminTokenSecret=
expect "a blind dry run may patch Nodes, and has no hook and no Secret" \
  "$(render | as_json | jq -sc '[(.[].rules[]? | select(.resources == ["nodes"]).verbs), (.[].kind | select(. == "Job" or . == "Secret"))]')" \
  '[["list","watch","patch"]]'
cmp helm/cluster-profiler/{values,defaults/current}.yaml || fail "copy the chart's values.yaml to defaults/current.yaml"
expect "valuesVersion is the chart's version" "$(sed -n 's/^valuesVersion: //p' helm/cluster-profiler/values.yaml)" \
  "$(sed -n 's/^version: //p' helm/cluster-profiler/Chart.yaml)"
server_resources() { as_json | jq -c 'select(.kind == "Deployment").spec.template.spec.containers[0] | select(.name == "server").resources'; }
expect "null removes a default" "$(render --set server.resources=null | server_resources)" null
mkdir -p "$WORK/parent/charts"
cp -r helm/cluster-profiler "$WORK/parent/charts"
echo '{apiVersion: v2, name: parent, version: 1.0.0}' >"$WORK/parent/Chart.yaml"
expect "it works as a subchart" "$(chart template other "$WORK/parent" --set "cluster-profiler.${own_secrets/,/,cluster-profiler.}" \
  --set global.site=a,cluster-profiler.enabled=true | grep -c '^kind: DaemonSet')" 1

chart install profiler helm/cluster-profiler >"$WORK/notes"
grep -q "no default StorageClass" "$WORK/notes" || fail "the missing StorageClass is not mentioned"
secret() { kube get secret "profiler-$1" -o json | jq -r --arg key "$2" '.data[$key] | @base64d'; }
first_token=$(secret admin token)
chart upgrade profiler helm/cluster-profiler --set labels.mode=write \
  --set-json 'server.metrics={"hpl": {"unit": "GFLOP/s", "noise": 0.1}}' \
  --set-json 'agent.benchmarks={"hpl": {"command": ["echo", "2500"], "version": 2}}' >/dev/null
[ "$(secret admin token)" = "$first_token" ] || fail "an upgrade changed the admin token"
expect "the agent has the host's processes and no limits" \
  "$(kube get daemonset profiler-agent -o json | jq -c '.spec.template.spec | [.hostPID, .containers[0].resources.limits]')" '[true,null]'

for node in n1 n2; do
  jq -n --arg name $node '{apiVersion: "v1", kind: "Node", metadata: {name: $name}}' | kube create -f - >/dev/null
done
for file in ca.crt tls.crt tls.key; do secret tls $file >"$WORK/$file"; done
kube get configmap profiler -o json | jq -r '.data["server.toml"]' >"$WORK/server.toml"
sign_in limited profiler-server
export PROFILER_CA_FILE=$WORK/ca.crt PROFILER_TOKEN=$first_token PROFILER_ADMIN_TOKEN=$first_token
start_server --config "$WORK/server.toml" --data-dir "$WORK/data" --kubeconfig "$WORK/limited" --tls-cert "$WORK/tls.crt" --tls-key "$WORK/tls.key"
refused "needs a token" env -u PROFILER_TOKEN profiler nodes
refused "give its CA with --ca-file" env -u PROFILER_CA_FILE profiler nodes

pod_token() {
  kube run "$1" --image none --overrides "{\"spec\": {\"nodeName\": \"n1\", \"serviceAccountName\": \"$2\"}}" >/dev/null
  kube create token "$2" --bound-object-kind Pod --bound-object-name "$1" "${@:3}" >"$WORK/$1"
}
pod_token agent profiler-agent --audience cluster-profiler
pod_token stranger default --audience cluster-profiler
pod_token unaddressed profiler-agent
report() { profiler-client profile --only cpu_flops --wait 0 --state-dir "$WORK/state-$1-$2" --token-file "$WORK/$1" --node "$2"; }
report agent n1 >/dev/null
refused "may not report for n2" report agent n2
refused "token is wrong" report stranger n1
refused "token is wrong" report unaddressed n1

eventually "the Node is labelled under the chart's RBAC" sh -c "profiler labels --json | jq -e '.kubernetes.labelled == 1'"
kube get configmap profiler -o json | jq -r '.data["client.toml"]' >"$WORK/client.toml"
profiler-client profile --config "$WORK/client.toml" --only hpl --wait 0 --scratch "$WORK" --state-dir "$WORK/state" --node n2 >/dev/null
eventually "the chart's own benchmark is a label" sh -c "profiler node n2 --json | jq -e '.labels[\"hpl-score\"] == \"2500\"'"
profiler labels prune | tail -1
expect "it may not create a Node" "$(kubectl --kubeconfig "$WORK/limited" --cache-dir "$WORK/kube-cache" auth can-i create nodes 2>/dev/null)" no
kill "$SERVER"
rm "$WORK/server.log"

# From here on, the release is the manual's: "profiler", in the namespace of that name.
release() { chart -n profiler "$@"; }
upgrade() { release upgrade profiler helm/cluster-profiler "$@" >"$WORK/notes"; }
secrets() { kube -n profiler get secret "$1-admin" "$1-tls" -o json | jq -c '[.items[].data]' | sha256sum; }
may() { kube auth can-i --as system:serviceaccount:profiler:profiler-server "$@" 2>/dev/null || true; }
manifest() { release get manifest profiler | grep -v checksum/; }
patch_and_hook() { echo "$(may patch nodes) $(release get hooks profiler | grep -c '^kind: Job')"; }
reads() { echo "$(may get namespaces/"$1") $(may -n kube-system get configmaps/"$2")"; }
# Runs the manual's block of commands that holds this text, in $WORK/manual.
from_manual() {
  local commands
  commands=$(manual_block kubernetes "$1")
  mkdir -p "$WORK/manual"
  ln -sfn "$ROOT/helm" "$WORK/manual/helm"
  (cd "$WORK/manual" && KUBECONFIG=$PROFILER_TEST_KUBECONFIG KUBECACHEDIR=$WORK/kube-cache bash -eo pipefail -c "${commands:?}") \
    >"$WORK/manual.log" 2>&1 || fail "the manual's commands with \"$1\": $(tail -5 "$WORK/manual.log")"
}

from_manual "openssl req"
expect "the manual's certificate names the Service" \
  "$(cd "$WORK/manual" && openssl verify -CAfile ca.crt -verify_hostname profiler.profiler.svc tls.crt)" "tls.crt: OK"
for file in ca.crt tls.crt tls.key token; do
  kube -n profiler get secret site-admin site-tls -o json | jq -j --arg key $file '.items[].data[$key] // empty | @base64d' >"$WORK/$file"
done
PROFILER_TOKEN=$(cat "$WORK/token")
PROFILER_ADMIN_TOKEN=$PROFILER_TOKEN start_server --data-dir "$WORK/site" --tls-cert "$WORK/tls.crt" --tls-key "$WORK/tls.key"
profiler nodes >/dev/null || fail "a server with the manual's Secrets cannot be used"
kube -n profiler delete secret site-admin site-tls >/dev/null

# Each release adds its chart here, from `helm package`.
for released in tests/releases/charts/*.tgz; do
  copy=helm/cluster-profiler/defaults/$(basename "${released##*-}" .tgz).yaml
  tar -xOf "$released" cluster-profiler/values.yaml | cmp - "$copy" || fail "copy the values.yaml of $released to $copy"
  echo "from $released"
  release install profiler "$released" --set agent.tolerations=null >/dev/null
  before=$(secrets profiler)
  from_manual "--reuse-values --set labels.mode=write"
  expect "the token and the CA are kept" "$(secrets profiler)" "$before"
  # The agent's request is the one default that has changed since 0.1.0. What was set to null must stay away.
  upgrade --reuse-values --set agent.requests.cpu=100m,server.resources.limits=null,server.settings.labels.taint_degraded=true
  manifest >"$WORK/reused"
  grep -q '"taint_degraded" = true' "$WORK/reused" || fail "a setting did not reach the server"
  upgrade --reset-then-reuse-values
  manifest | diff "$WORK/reused" - || fail "reused values did not get this chart's defaults"
  release uninstall profiler --no-hooks >/dev/null

  # Skipping the schema stores a key that the chart does not have, as charts with no schema did.
  release install profiler "$released" --skip-schema-validation --set labels.mode=write,labels.taint_degraded=true >/dev/null
  refused "reset-then-reuse-values --set KEY=null" upgrade --reuse-values
  refused "labels.mode=dry-run first" upgrade --set labels.mode=none
  before=$(secrets profiler)
  upgrade --reset-then-reuse-values --set labels.taint_degraded=null,labels.mode=dry-run \
    --set server.adminTokenSecret=profiler-admin,server.tlsSecret=profiler-tls
  expect "a dry run after writing may patch Nodes, and has the hook" "$(patch_and_hook)" "yes 1"
  release uninstall profiler --no-hooks >/dev/null
  expect "the chart's Secrets are kept once the values name them" "$(secrets profiler)" "$before"
  from_manual "for secret in"
  kube -n profiler delete secret profiler-admin profiler-tls >/dev/null
  expect "the manual copies them" "$(secrets site)" "$before"
  kube -n profiler delete secret site-admin site-tls >/dev/null
done

# This user may read nothing outside the namespace but the chart's own RBAC objects.
kube create serviceaccount installer >/dev/null
kube create -f - >/dev/null <<END
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: installer}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [get, create, patch, escalate, bind]}
END
kube create clusterrolebinding installer --clusterrole installer --serviceaccount default:installer >/dev/null
kube -n profiler create rolebinding installer --clusterrole cluster-admin --serviceaccount default:installer >/dev/null
sign_in installer installer
PROFILER_TEST_KUBECONFIG=$WORK/installer release install profiler helm/cluster-profiler --set server.storage.className=any >/dev/null
upgrade --reuse-values
expect "a release that has never written only reads, and has no hook" "$(patch_and_hook)" "no 0"
expect "it reads the cluster's uid and the autoscaler's status" "$(reads kube-system cluster-autoscaler-status)" "yes yes"
expect "and no others of their kinds" "$(reads default coredns)" "no no"
upgrade --reuse-values --set labels.mode=write
upgrade --reuse-values --set labels.mode=dry-run
upgrade --reuse-values --set labels.mode=none
expect "with none, it has no rights to Nodes, and keeps the hook" "$(patch_and_hook) $(reads kube-system cluster-autoscaler-status)" "no 1 no no"
grep -q "removes our labels" "$WORK/notes" || fail "the notes do not mention the hook"
upgrade --reuse-values --set labels.mode=dry-run,labels.keepOnUninstall=true
expect "it remembers that it wrote, and keepOnUninstall drops the hook" "$(patch_and_hook)" "yes 0"
upgrade --reuse-values --set labels.keepOnUninstall=false

# No kubelet runs the hook's Job, so its command runs here, under its ServiceAccount.
release get hooks profiler | kube -n profiler create -f - >/dev/null
release uninstall profiler --no-hooks >/dev/null
hook() { kube -n profiler get job profiler-unlabel -o json | jq -r ".spec.template.spec.$1"; }
sign_in hook -n profiler "$(hook serviceAccountName)"
kube label node n1 profiler.internal/health=degraded site=a --overwrite >/dev/null
kube taint node n1 profiler.internal/starting:NoSchedule >/dev/null
SETTINGS=$(hook 'containers[0].env[0].value') PROFILER_KUBECONFIG=$WORK/hook sh -c "$(hook 'containers[0].command[2] | sub("sleep 10"; ":")')"
expect "the hook of a dry run removes our labels and taints" \
  "$(kube get node n1 -o json | jq -c '[.metadata.labels, (.spec.taints[]?.key | select(startswith("profiler")))]')" '[{"site":"a"}]'

chart install fresh helm/cluster-profiler -n fresh --create-namespace >/dev/null
expect "an install into a new namespace makes the Secrets" "$(kube -n fresh get secret fresh-admin fresh-tls -o name | wc -l)" 2
