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
