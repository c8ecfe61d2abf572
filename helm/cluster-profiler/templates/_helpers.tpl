{{- /* Each template begins with this. Under --reuse-values, Helm puts the older chart's values.yaml in
       place of ours, so this adds the values that are new since that chart. Any other missing value was
       set to null, and stays away. Templates cannot read values.yaml, so defaults/ holds copies of it. */}}
{{- define "profiler.defaults" -}}
{{- $current := .Files.Get "defaults/current.yaml" | fromYaml }}
{{- /* The first two charts had no valuesVersion. */}}
{{- $isSecond := and (hasKey .Values.labels "keepOnUninstall") (hasKey .Values.server "variablesSecret") (hasKey .Values.agent "scripts") }}
{{- $version := .Values.valuesVersion | default (ternary "0.2.0" "0.1.0" $isSecond) }}
{{- if ne $version $current.valuesVersion }}
{{- $older := .Files.Get (printf "defaults/%s.yaml" $version) | fromYaml }}
{{- include "profiler.addNewValues" (dict "values" .Values "current" $current "older" $older) }}
{{- end }}
{{- end }}

{{- define "profiler.addNewValues" -}}
{{- range $key, $default := .current }}
{{- $value := get $.values $key }}
{{- if not (or (hasKey $.values $key) (hasKey $.older $key)) }}
{{- $_ := set $.values $key $default }}
{{- else if and (kindIs "map" $default) (kindIs "map" $value) }}
{{- include "profiler.addNewValues" (dict "values" $value "current" $default "older" (get $.older $key | default dict)) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "profiler.name" -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "profiler.host" -}}
{{ include "profiler.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "profiler.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "profiler.tlsSecret" -}}
{{ .Values.server.tlsSecret | default (printf "%s-tls" (include "profiler.name" .)) }}
{{- end }}

{{- define "profiler.adminSecret" -}}
{{ .Values.server.adminTokenSecret | default (printf "%s-admin" (include "profiler.name" .)) }}
{{- end }}

{{- /* Not empty if this render can read the cluster, which `helm template` and Argo CD cannot. A real list
       is an object even if it has no items, or its namespace does not exist yet. Helm keeps its releases
       in Secrets, so its user may list them. */}}
{{- define "profiler.seesCluster" -}}
{{- if lookup "v1" "Secret" .Release.Namespace "" }}true{{ end }}
{{- end }}

{{- /* Not empty if the installed server, which this render will replace, writes to Nodes. */}}
{{- define "profiler.isWriting" -}}
{{- $installed := lookup "v1" "ConfigMap" .Release.Namespace (include "profiler.name" .) }}
{{- $settings := dig "data" "server.toml" "" $installed | fromToml }}
{{- if and (dig "kubernetes" "labels" false $settings) (not (dig "kubernetes" "dry_run" false $settings)) }}true{{ end }}
{{- end }}

{{- /* Not empty if this release is known to have had labels.mode=write, now or before. */}}
{{- define "profiler.hasWritten" -}}
{{- $installed := lookup "v1" "ConfigMap" .Release.Namespace (include "profiler.name" .) }}
{{- $isMarked := dig "metadata" "annotations" "profiler.internal/has-written" "" $installed }}
{{- if or (eq .Values.labels.mode "write") $isMarked (include "profiler.isWriting" .) }}true{{ end }}
{{- end }}

{{- define "profiler.labels" -}}
app.kubernetes.io/name: cluster-profiler
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* The chart's `own` labels or annotations, as YAML, over the `site`'s. Kubernetes takes only text, and
       --set makes numbers and booleans. */}}
{{- define "profiler.texts" -}}
{{- $all := dict }}
{{- range $key, $value := .site }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $all $key (ternary $value (toJson $value) (kindIs "string" $value)) }}{{ end }}
{{- end }}
{{- toJson (mergeOverwrite $all (.own | default "" | fromYaml)) }}
{{- end }}

{{- /* The metadata of a `component`'s Pods, from its `values` and the `settings` that restart them. */}}
{{- define "profiler.podMetadata" -}}
{{- $labels := printf "app.kubernetes.io/component: %s\n%s" .component (include "profiler.labels" .root) }}
{{- $checksum := printf "checksum/settings: %q" (sha256sum .settings) -}}
labels: {{ include "profiler.texts" (dict "own" $labels "site" .values.podLabels) }}
annotations: {{ include "profiler.texts" (dict "own" $checksum "site" .values.podAnnotations) }}
{{- end }}

{{- define "profiler.sandbox" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- /* A value in TOML, on one line. Helm's toToml would write each whole number as a float. */}}
{{- define "profiler.tomlValue" -}}
{{- $parts := list }}
{{- if kindIs "map" . }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}
{{- $parts = append $parts (printf "%s = %s" (toJson $key) (include "profiler.tomlValue" $value)) }}
{{- end }}
{{- end }}
{{- printf "{ %s }" (join ", " $parts) }}
{{- else if kindIs "slice" . }}
{{- range . }}{{ $parts = append $parts (include "profiler.tomlValue" .) }}{{ end }}
{{- printf "[%s]" (join ", " $parts) }}
{{- else }}
{{- toJson . }}
{{- end }}
{{- end }}

{{- /* A TOML file of the chart's `own` settings, with the `site`'s over them: a map, or TOML text.
       The `fixed` ones go over both, since other parts of the chart rest on them. */}}
{{- define "profiler.toml" -}}
{{- $site := .site | default dict }}
{{- if kindIs "string" $site }}
{{- $site = fromToml $site }}
{{- with $site.Error }}{{ fail (printf "the settings are not valid TOML: %s" .) }}{{ end }}
{{- end }}
{{- range $key, $value := mergeOverwrite (deepCopy .own) (deepCopy $site) (.fixed | default dict) }}
{{- if not (kindIs "invalid" $value) }}
{{ $key }} = {{ include "profiler.tomlValue" $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "profiler.serverSettings" -}}
{{- $own := dict
  "listen" "[::]:8080"
  "data_dir" "/data"
  "tls_cert" "/tls/tls.crt"
  "tls_key" "/tls/tls.key"
  "open_reads" false
  "metrics" .Values.server.metrics }}
{{- if .Values.labels.steer }}{{ $_ := set $own "labels" (dict "steer" true) }}{{ end }}
{{- $fixed := dict "kubernetes" (dict
  "labels" (ne .Values.labels.mode "none")
  "dry_run" (eq .Values.labels.mode "dry-run")
  "agent_service_account" (printf "%s:%s-agent" .Release.Namespace (include "profiler.name" .))) }}
{{- include "profiler.toml" (dict "own" $own "site" .Values.server.settings "fixed" $fixed) | trim }}
{{- end }}

{{- define "profiler.clientSettings" -}}
{{- $own := dict
  "server" (printf "https://%s:8080" (include "profiler.host" .))
  "token_file" "/credentials/token"
  "ca_file" "/credentials/ca.crt"
  "scratch" "/scratch"
  "state_dir" "/state"
  "benchmarks" .Values.agent.benchmarks }}
{{- include "profiler.toml" (dict "own" $own "site" .Values.agent.settings) | trim }}
{{- end }}

{{- /* What the Pods that run profiler-api have in common. */}}
{{- define "profiler.serverPod" -}}
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
securityContext: { runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532 }
nodeSelector: {{ toJson (merge (dict "kubernetes.io/os" "linux") .Values.server.nodeSelector) }}
{{- end }}
