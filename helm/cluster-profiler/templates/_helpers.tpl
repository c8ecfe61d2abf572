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

{{- /* A TOML table [SECTION.NAME] for each entry of a map. */}}
{{- define "profiler.tables" -}}
{{- range $name, $table := .tables }}
[{{ $.section }}.{{ toJson $name }}]
{{- range $key, $value := $table }}
{{ toJson $key }} = {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "profiler.serverSettings" -}}
listen = "[::]:8080"
data_dir = "/data"
tls_cert = "/tls/tls.crt"
tls_key = "/tls/tls.key"
open_reads = false
kubernetes.labels = {{ ne .Values.labels.mode "none" }}
kubernetes.dry_run = {{ eq .Values.labels.mode "dry-run" }}
kubernetes.agent_service_account = "{{ .Release.Namespace }}:{{ include "profiler.name" . }}-agent"
{{ .Values.server.settings }}
{{- include "profiler.tables" (dict "section" "metrics" "tables" .Values.server.metrics) }}
{{- end }}

{{- /* What the Pods that run profiler-api have in common. */}}
{{- define "profiler.serverPod" -}}
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
securityContext: { runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532 }
nodeSelector: {{ toJson (merge (dict "kubernetes.io/os" "linux") (.Values.server.nodeSelector | default dict)) }}
{{- end }}
