{{- include "profiler.defaults" . }}
{{- $name := include "profiler.name" . }}
{{- $sqlite := not .Values.server.databaseSecret }}
{{- if and $sqlite (gt (int .Values.server.replicas) 1) }}
{{- fail "more than one replica needs Postgres: set server.databaseSecret" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels:
    {{- include "profiler.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.server.replicas }}
  strategy:
    type: {{ $sqlite | ternary "Recreate" "RollingUpdate" }}
    {{- if not $sqlite }}
    # An old server cannot use a database that a new one has migrated, so all are stopped at once.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 100%}
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/component: server
      {{- include "profiler.labels" . | nindent 6 }}
  template:
    metadata:
      {{- $settings := print .Values.labels .Values.server.settings .Values.server.metrics }}
      {{- include "profiler.podMetadata" (dict "root" . "component" "server" "values" .Values.server "settings" $settings) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}-server
      {{- include "profiler.serverPod" . | nindent 6 }}
      tolerations: {{ toJson .Values.server.tolerations }}
      affinity: {{ toJson .Values.server.affinity }}
      containers:
        - name: server
          image: {{ include "profiler.image" . }}
          command: [profiler-api, serve, --config, /settings/server.toml]
          env:
            - name: PROFILER_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: {{ include "profiler.adminSecret" . }}, key: token }
            {{- if not $sqlite }}
            - name: PROFILER_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: {{ .Values.server.databaseSecret }}, key: url }
            {{- end }}
          {{- with .Values.server.variablesSecret }}
          envFrom: [{ secretRef: { name: {{ . }} } }]
          {{- end }}
          ports:
            - { name: https, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            timeoutSeconds: 6
          resources: {{ toJson .Values.server.resources }}
          securityContext:
            {{- include "profiler.sandbox" . | nindent 12 }}
          volumeMounts:
            - { name: settings, mountPath: /settings, readOnly: true }
            - { name: tls, mountPath: /tls, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: {{ $name }} } }
        - { name: tls, secret: { secretName: {{ include "profiler.tlsSecret" . }} } }
        - { name: tmp, emptyDir: {} }
        {{- if $sqlite }}
        - { name: data, persistentVolumeClaim: { claimName: {{ $name }} } }
        {{- else }}
        - { name: data, emptyDir: {} }
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels:
    {{- include "profiler.labels" . | nindent 4 }}
spec:
  ipFamilyPolicy: PreferDualStack
  selector:
    app.kubernetes.io/component: server
    {{- include "profiler.labels" . | nindent 4 }}
  ports:
    - { name: https, port: 8080, targetPort: https }
{{- if $sqlite }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.server.storage.className }}
  storageClassName: {{ . }}
  {{- end }}
  resources:
    requests: { storage: {{ .Values.server.storage.size }} }
{{- end }}
