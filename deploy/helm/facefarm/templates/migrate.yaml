{{- $labels := include "facefarm.labels" (list . "migrate") }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "facefarm.name" . }}-migrate
  labels: {{- $labels | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "facefarm.pod" (list . .Values.api) | nindent 6 }}
      {{- include "facefarm.account" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "facefarm.container" (list . .Values.api) | nindent 10 }}
          command: [farm, migrate]
          env: {{- include "facefarm.environment" . | nindent 12 }}
