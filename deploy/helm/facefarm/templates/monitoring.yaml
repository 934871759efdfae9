{{- if .Values.monitoring.enabled }}
{{- $name := include "facefarm.name" . }}
{{- $labels := merge (include "facefarm.labels" (list . "monitoring") | fromYaml) .Values.monitoring.labels }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ toJson (merge (dict "grafana_dashboard" "1") $labels) }}
data:
  facefarm.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "facefarm.labels" (list . "api") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: 15s
      authorization:
        credentials: {name: {{ .Values.secrets.api | quote }}, key: metrics_token}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/rules.yml" | nindent 2 }}
{{- end }}
{{- end }}
