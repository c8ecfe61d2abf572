{{- include "profiler.defaults" . }}
{{- $monitor := .Values.serviceMonitor | default dict }}
{{- if $monitor.enabled }}
{{- if not (or $monitor.tokenSecret (include "profiler.serverSettings" . | fromToml).open_reads) }}
{{- fail "Prometheus needs a reader's token: put one in a Secret, and name that in serviceMonitor.tokenSecret" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "profiler.name" . }}
  labels: {{ include "profiler.texts" (dict "own" (include "profiler.labels" .) "site" $monitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "profiler.labels" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      # The series have a label "node" of their own.
      honorLabels: true
      {{- with $monitor.interval }}
      interval: {{ . | quote }}
      {{- end }}
      {{- with $monitor.tokenSecret }}
      authorization:
        credentials: { name: {{ . | quote }}, key: token }
      {{- end }}
      tlsConfig:
        serverName: {{ include "profiler.host" . }}
        ca:
          secret: { name: {{ include "profiler.tlsSecret" . }}, key: ca.crt }
{{- end }}
