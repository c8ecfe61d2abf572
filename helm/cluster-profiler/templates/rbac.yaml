{{- $name := include "profiler.name" . }}
{{- $mode := .Values.labels.mode }}
{{- if not (has $mode (list "none" "dry-run" "write")) }}
{{- fail "labels.mode must be none, dry-run or write" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-server
---
# It has no rights. Its Pods' tokens only prove which Node they run on.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-agent
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}-{{ $name }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  {{- if ne $mode "none" }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch{{ if eq $mode "write" }}, patch{{ end }}]
  {{- end }}
  {{- if eq $mode "write" }}
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Namespace }}-{{ $name }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Namespace }}-{{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}-server
    namespace: {{ .Release.Namespace }}
