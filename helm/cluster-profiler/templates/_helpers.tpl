{{- define "profiler.name" -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "profiler.host" -}}
{{ include "profiler.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "profiler.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "profiler.tlsSecret" -}}
{{ .Values.server.tlsSecret | default (printf "%s-tls" (include "profiler.name" .)) }}
{{- end }}

{{- define "profiler.adminSecret" -}}
{{ .Values.server.adminTokenSecret | default (printf "%s-admin" (include "profiler.name" .)) }}
{{- end }}

{{- define "profiler.labels" -}}
app.kubernetes.io/name: cluster-profiler
app.kubernetes.io/instance: {{ .Release.Name }}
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
  "metrics" (.Values.server.metrics | default dict) }}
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
  "benchmarks" (.Values.agent.benchmarks | default dict) }}
{{- include "profiler.toml" (dict "own" $own "site" .Values.agent.settings) | trim }}
{{- end }}

{{- /* What the Pods that run profiler-api have in common. */}}
{{- define "profiler.serverPod" -}}
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
securityContext: { runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532 }
nodeSelector: {{ toJson (merge (dict "kubernetes.io/os" "linux") (.Values.server.nodeSelector | default dict)) }}
{{- end }}
