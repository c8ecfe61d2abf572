apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "profiler.name" . }}
data:
  server.toml: |
    {{- include "profiler.serverSettings" . | nindent 4 }}
  client.toml: |
    {{- include "profiler.clientSettings" . | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "profiler.name" . }}-scripts
data: {{ toJson (.Values.agent.scripts | default dict) }}
