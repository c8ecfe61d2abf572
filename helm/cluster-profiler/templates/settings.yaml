apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "profiler.name" . }}
data:
  server.toml: |
    listen = "0.0.0.0:8080"
    data_dir = "/data"
    tls_cert = "/tls/tls.crt"
    tls_key = "/tls/tls.key"
    open_reads = false
    kubernetes.labels = {{ ne .Values.labels.mode "none" }}
    kubernetes.dry_run = {{ eq .Values.labels.mode "dry-run" }}
    kubernetes.agent_service_account = "{{ .Release.Namespace }}:{{ include "profiler.name" . }}-agent"
    {{- .Values.server.settings | nindent 4 }}
    {{- include "profiler.tables" (dict "section" "metrics" "tables" .Values.server.metrics) | nindent 4 }}
  client.toml: |
    server = "https://{{ include "profiler.host" . }}:8080"
    token_file = "/credentials/token"
    ca_file = "/credentials/ca.crt"
    scratch = "/scratch"
    state_dir = "/state"
    {{- .Values.agent.settings | nindent 4 }}
    {{- include "profiler.tables" (dict "section" "benchmarks" "tables" .Values.agent.benchmarks) | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "profiler.name" . }}-scripts
data: {{ toJson (.Values.agent.scripts | default dict) }}
