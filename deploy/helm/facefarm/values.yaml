# Build the image from deploy/Dockerfile, and push it to a registry that the cluster can reach.
image:
  repository: facefarm
  tag: "" # By default, the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

# Names of Secrets that you create. The chart holds no secret and makes none.
secrets:
  database: facefarm-database # key: url
  api: facefarm-api # keys: token (the administrator's) and metrics_token
  store: facefarm-store # keys: AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Empty to use serviceAccountName's role.
  ray: "" # key: auth_token. If empty, KubeRay draws the token.

store:
  url: s3://facefarm/datasets
  endpoint: "" # Empty for Amazon S3.
  region: us-east-1

# An existing account for the pods that use the store, such as one that is bound to a cloud role.
serviceAccountName: ""

# Further variables for the API, the dispatcher and the migration, such as FARM_RATES__GPU_HOUR: 2.5
settings: {}

api:
  replicas: 2
  serviceType: ClusterIP
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {cpu: "2", memory: 1Gi}
  nodeSelector: {}
  tolerations: []

dispatcher:
  replicas: 1 # A second one stands by.
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {cpu: "2", memory: 4Gi}
  nodeSelector: {}
  tolerations: []

ray:
  version: 2.61.0 # Must be the image's.
  idleTimeoutSeconds: 60
  head:
    resources:
      requests: {cpu: "1", memory: 4Gi}
      limits: {cpu: "2", memory: 4Gi}
    nodeSelector: {}
    tolerations: []
  # Ray takes a pod's cores and GPUs from its limits. Add a group under a new name; null removes one.
  groups:
    cpu:
      minReplicas: 0
      maxReplicas: 10
      resources:
        requests: {cpu: "4", memory: 8Gi}
        limits: {cpu: "4", memory: 8Gi}
      nodeSelector: {}
      tolerations: []
    gpu:
      minReplicas: 0
      maxReplicas: 10
      resources:
        requests: {cpu: "3", memory: 12Gi, nvidia.com/gpu: 1}
        limits: {cpu: "3", memory: 12Gi, nvidia.com/gpu: 1}
      nodeSelector: {}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  # Every group gets these as well as its own.
  spotTolerations:
    - {key: cloud.google.com/gke-spot, operator: Exists, effect: NoSchedule}
    - {key: kubernetes.azure.com/scalesetpriority, operator: Equal, value: spot, effect: NoSchedule}
    - {key: spot, operator: Exists, effect: NoSchedule}

networkPolicy:
  enabled: true
  # Who may reach the API. Add your ingress controller's namespace.
  apiFrom:
    - podSelector: {}
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

monitoring:
  # A ServiceMonitor and the alert rules, if the cluster has the Prometheus Operator, and a ConfigMap
  # with the dashboard for Grafana's sidecar.
  enabled: true
  labels: {} # What your Prometheus selects by, such as release: kube-prometheus-stack
