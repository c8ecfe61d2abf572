{{- include "profiler.defaults" . }}
{{- $name := include "profiler.name" . }}
{{- if and .Values.gate.enabled (eq .Values.labels.mode "write") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-gate
  labels:
    {{- include "profiler.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: gate
      {{- include "profiler.labels" . | nindent 6 }}
  template:
    metadata:
      {{- include "profiler.podMetadata" (dict "root" . "component" "gate" "values" .Values.server "settings" (print .Values.server.settings)) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}-server
      {{- include "profiler.serverPod" . | nindent 6 }}
      # It must run even when every Node is behind the gate.
      tolerations: [{ operator: Exists, effect: NoSchedule }]
      containers:
        - name: gate
          image: {{ include "profiler.image" . }}
          command: [profiler-api, gate, --config, /settings/server.toml]
          resources: {{ toJson .Values.gate.resources }}
          securityContext:
            {{- include "profiler.sandbox" . | nindent 12 }}
          volumeMounts:
            - { name: settings, mountPath: /settings, readOnly: true }
      volumes:
        - { name: settings, configMap: { name: {{ $name }} } }
{{- end }}
