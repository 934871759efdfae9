{{- $labels := include "facefarm.labels" (list . "ray") }}
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: {{ include "facefarm.name" . }}
  labels: {{- $labels | nindent 4 }}
spec:
  rayVersion: {{ .Values.ray.version | quote }}
  authOptions:
    mode: token
    {{- with .Values.secrets.ray }}
    secretName: {{ quote . }}
    {{- end }}
  # Ray holds nothing that the ledger doesn't, so an upgrade can replace every pod.
  upgradeStrategy: {type: Recreate}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: {{ .Values.ray.idleTimeoutSeconds }}
    {{- include "facefarm.securityContext" . | nindent 4 }}
  headGroupSpec:
    rayStartParams: {num-cpus: "0", include-dashboard: "false", object-store-memory: "104857600"}
    template:
      metadata:
        labels: {{- $labels | nindent 10 }}
        annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
      spec:
        {{- include "facefarm.pod" (list . .Values.ray.head) | nindent 8 }}
        containers:
          - name: ray-head
            {{- include "facefarm.container" (list . .Values.ray.head) | nindent 12 }}
            ports:
              - {name: gcs-server, containerPort: 6379}
            {{- include "facefarm.rayProbes" 6379 | nindent 12 }}
  workerGroupSpecs:
    {{- range $name, $group := .Values.ray.groups }}
    {{- if $group }}
    {{- $tolerations := concat ($group.tolerations | default list) $.Values.ray.spotTolerations }}
    - groupName: {{ quote $name }}
      replicas: {{ $group.minReplicas | default 0 }}
      minReplicas: {{ $group.minReplicas | default 0 }}
      maxReplicas: {{ required "Every group needs maxReplicas" $group.maxReplicas }}
      rayStartParams: {node-manager-port: "8077", object-store-memory: "104857600"}
      template:
        metadata:
          labels: {{- $labels | nindent 12 }}
        spec:
          {{- include "facefarm.pod" (list $ (dict "nodeSelector" $group.nodeSelector "tolerations" $tolerations)) | nindent 10 }}
          {{- include "facefarm.account" $ | nindent 10 }}
          {{- with $group.runtimeClassName }}
          runtimeClassName: {{ quote . }}
          {{- end }}
          # On SIGTERM Ray drains the node for 30 seconds.
          terminationGracePeriodSeconds: 45
          containers:
            - name: ray-worker
              {{- include "facefarm.container" (list $ $group) | nindent 14 }}
              env: {{- include "facefarm.storeEnvironment" $ | nindent 16 }}
              {{- include "facefarm.rayProbes" 8077 | nindent 14 }}
    {{- end }}
    {{- end }}
