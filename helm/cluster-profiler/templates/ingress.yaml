{{- include "profiler.defaults" . }}
{{- $ingress := .Values.ingress | default dict }}
{{- if $ingress.enabled }}
{{- $host := required "an Ingress needs ingress.host" $ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "profiler.name" . }}
  labels:
    {{- include "profiler.labels" . | nindent 4 }}
  annotations: {{ include "profiler.texts" (dict "site" $ingress.annotations) }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  # Tokens pass through it, so it always has TLS.
  tls:
    - hosts: [{{ $host | quote }}]
      {{- with $ingress.tlsSecret }}
      secretName: {{ . | quote }}
      {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "profiler.name" . }}, port: { name: https } }
{{- end }}
