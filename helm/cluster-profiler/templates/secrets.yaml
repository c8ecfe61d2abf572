{{- /* An upgrade keeps what an earlier install made. */}}
{{- if not .Values.server.adminTokenSecret }}
{{- $old := lookup "v1" "Secret" .Release.Namespace (include "profiler.adminSecret" .) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "profiler.adminSecret" . }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $old }}
{{- end }}
{{- if not .Values.server.tlsSecret }}
{{- $old := lookup "v1" "Secret" .Release.Namespace (include "profiler.tlsSecret" .) }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ include "profiler.tlsSecret" . }}
data:
  {{- if $old }}
  {{- toYaml $old.data | nindent 2 }}
  {{- else }}
  {{- $ca := genCA "Cluster Profiler CA" 3650 }}
  {{- $host := include "profiler.host" . }}
  {{- $cert := genSignedCert "profiler-api" (list "127.0.0.1") (list $host "localhost") 3650 $ca }}
  ca.crt: {{ $ca.Cert | b64enc }}
  tls.crt: {{ $cert.Cert | b64enc }}
  tls.key: {{ $cert.Key | b64enc }}
  {{- end }}
{{- end }}
