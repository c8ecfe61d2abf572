#!/bin/bash
# The chart on a real control plane. With no kubelet, its server and an agent run here instead,
# with the chart's own settings, certificate, RBAC and Pod tokens.
source tests/system/common.sh
start_kubernetes
need_conda kubernetes-helm
export HELM_CACHE_HOME=$WORK/helm HELM_CONFIG_HOME=$WORK/helm HELM_DATA_HOME=$WORK/helm
chart() { helm --kubeconfig "$PROFILER_TEST_KUBECONFIG" "$@"; }
version=$(kube version -o json | jq -r .serverVersion.gitVersion)

chart lint --strict --kube-version "$version" helm/cluster-profiler
for values in labels.mode=none server.databaseSecret=db,server.replicas=2; do
  chart template other helm/cluster-profiler --kube-version "$version" --set $values | kube apply --dry-run=server -f - >/dev/null
done
expect "the agent on GPU Nodes has their runtime, and requests no GPU" \
  "$(chart template other helm/cluster-profiler --kube-version "$version" --set agent.gpus.enabled=true -s templates/agent.yaml |
    kube create --dry-run=server -o json -f - | jq -sc 'map(.spec.template.spec | [.runtimeClassName,
      (.affinity | .. | .operator? // empty), (.containers[0].resources | [.[] | keys[]])])')" \
  '[[null,"NotIn",["cpu","memory"]],["nvidia","In",["cpu","memory"]]]'
# A key of the settings that these values give, read by another parser.
setting() {
  chart template other helm/cluster-profiler --kube-version "$version" -s templates/settings.yaml "${@:3}" |
    kube create --dry-run=client -o json -f - | jq -r --arg file "$1" '.data[$file] // empty' |
    python3 -c 'import json, sys, tomllib; print(json.dumps(tomllib.loads(sys.stdin.read())))' | jq -c "$2"
}
printf '[kubernetes]\nconcurrency = 4\ndry_run = false\n[[webhooks]]\nurl = "http://127.0.0.1/a?b&c"\n' >"$WORK/extra.toml"
expect "settings as text are merged, but do not end a dry run" \
  "$(setting server.toml '[.kubernetes[("concurrency", "labels", "dry_run")], .webhooks[0].url]' --set-file server.settings="$WORK/extra.toml")" \
  '[4,true,true,"http://127.0.0.1/a?b&c"]'
expect "and so is a map" "$(setting client.toml '[.agent.spool_mib, .scratch]' --set-json 'agent.settings={"agent": {"spool_mib": 8, "interval": null}}')" '[8,"/scratch"]'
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
sed "s/token: \"[^\"]*\"/token: \"$(kube create token profiler-server)\"/" "$PROFILER_TEST_KUBECONFIG" >"$WORK/limited"
export PROFILER_CA_FILE=$WORK/ca.crt PROFILER_TOKEN=$first_token PROFILER_ADMIN_TOKEN=$first_token
start_server --config "$WORK/server.toml" --data-dir "$WORK/data" --kubeconfig "$WORK/limited" --tls-cert "$WORK/tls.crt" --tls-key "$WORK/tls.key"
refused() {
  if "${@:2}" >"$WORK/refusal" 2>&1 || ! grep -q "$1" "$WORK/refusal"; then fail "expected $1 of ${*:2}"; fi
  echo "ok: refused: $1"
}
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
