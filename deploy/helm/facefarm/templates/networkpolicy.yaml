{{- if .Values.networkPolicy.enabled }}
{{- $name := include "facefarm.name" . }}
{{- $api := include "facefarm.labels" (list . "api") }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-api
  labels: {{- $api | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $api | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* An empty `from` would let everyone in. */}}
  {{- with .Values.networkPolicy.apiFrom }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 8000}]
  {{- end }}
---
# Whoever reaches Ray with its token can run code on it, so only its own nodes reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-ray
  labels: {{- include "facefarm.labels" (list . "ray") | nindent 4 }}
spec:
  podSelector: &nodes
    matchLabels:
      app.kubernetes.io/part-of: facefarm
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [ray, dispatcher]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *nodes
{{- end }}
