{{- $name := include "facefarm.name" . }}
{{- $labels := include "facefarm.labels" (list . "dispatcher") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-dispatcher
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ .Values.dispatcher.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "facefarm.pod" (list . .Values.dispatcher) | nindent 6 }}
      {{- include "facefarm.account" . | nindent 6 }}
      terminationGracePeriodSeconds: 45
      containers:
        - name: dispatcher
          {{- include "facefarm.container" (list . .Values.dispatcher) | nindent 10 }}
          # Ray wants whoever drives it to run on one of its nodes, so this joins as a node with no cores to give.
          command:
            - sh
            - -c
            - >-
              ray start --address="$FARM_RAY_ADDRESS" --num-cpus=0 --num-gpus=0 --node-manager-port=8077
              --object-store-memory=104857600 && exec farm dispatcher
          env:
            {{- include "facefarm.environment" . | nindent 12 }}
            {{- include "facefarm.secretVariable" (list "RAY_AUTH_TOKEN" (.Values.secrets.ray | default $name) "auth_token") | nindent 12 }}
            - {name: FARM_RAY_ADDRESS, value: "{{ $name }}-head-svc:6379"}
          {{- include "facefarm.rayProbes" 8077 | nindent 10 }}
          volumeMounts:
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 256Mi}
