{{- $name := printf "%s-api" (include "facefarm.name" .) }}
{{- $labels := include "facefarm.labels" (list . "api") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ .Values.api.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "facefarm.pod" (list . .Values.api) | nindent 6 }}
      {{- include "facefarm.account" . | nindent 6 }}
      containers:
        - name: api
          {{- include "facefarm.container" (list . .Values.api) | nindent 10 }}
          command: [farm, serve, --host, 0.0.0.0, --port, "8000", --no-dispatcher]
          env:
            {{- include "facefarm.environment" . | nindent 12 }}
            {{- include "facefarm.secretVariable" (list "FARM_TOKEN" .Values.secrets.api "token") | nindent 12 }}
            {{- include "facefarm.secretVariable" (list "FARM_METRICS_TOKEN" .Values.secrets.api "metrics_token") | nindent 12 }}
          ports:
            - {name: http, containerPort: 8000}
          # Ready once the database and the store have answered. A later outage of either would take
          # every replica out at once, and with them the page that says why jobs wait.
          startupProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  type: {{ .Values.api.serviceType }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
