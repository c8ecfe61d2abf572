apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "profiler.name" . }}
data:
  server.toml: |
    {{- include "profiler.serverSettings" . | nindent 4 }}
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
