{{/* Short enough for the suffixes that KubeRay adds. */}}
{{- define "facefarm.name" -}}
{{- $name := ternary .Release.Name (printf "%s-facefarm" .Release.Name) (contains "facefarm" .Release.Name) -}}
{{- $name | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes the root and a component. KubeRay sets app.kubernetes.io/name on its own pods. */}}
{{- define "facefarm.labels" -}}
app.kubernetes.io/part-of: facefarm
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes the root and the values that place the pod. */}}
{{- define "facefarm.pod" -}}
# A Service called `farm` would otherwise set FARM_* variables.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson (first .).Values.image.pullSecrets }}
nodeSelector: {{ toJson ((last .).nodeSelector | default dict) }}
tolerations: {{ toJson ((last .).tolerations | default list) }}
{{- end -}}

{{/* Only the autoscaler, in the head's pod, talks to Kubernetes. */}}
{{- define "facefarm.account" -}}
automountServiceAccountToken: false
serviceAccountName: {{ .Values.serviceAccountName | default "default" | quote }}
{{- end -}}

{{- define "facefarm.securityContext" -}}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* Takes the root and the values that hold the container's resources. */}}
{{- define "facefarm.container" -}}
{{- $root := first . -}}
image: "{{ $root.Values.image.repository }}:{{ $root.Values.image.tag | default $root.Chart.AppVersion }}"
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
resources: {{ toJson (required "Every pod needs resources" (last .).resources) }}
{{ include "facefarm.securityContext" . }}
{{- end -}}

{{/* Takes a variable's name, a Secret and a key. */}}
{{- define "facefarm.secretVariable" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}}
{{- end -}}

{{- define "facefarm.storeEnvironment" -}}
- {name: AWS_DEFAULT_REGION, value: {{ .Values.store.region | quote }}}
{{- with .Values.store.endpoint }}
- {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
{{- end }}
{{- if .Values.secrets.store }}
{{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
{{ include "facefarm.secretVariable" (list . $.Values.secrets.store .) }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "facefarm.environment" -}}
{{- if not (hasPrefix "s3://" .Values.store.url) }}
{{- fail "store.url must be s3://bucket/prefix, as the pods share no folder" }}
{{- end -}}
{{ include "facefarm.storeEnvironment" . }}
{{ include "facefarm.secretVariable" (list "FARM_DATABASE_URL" .Values.secrets.database "url") }}
- {name: FARM_STORE_URL, value: {{ .Values.store.url | quote }}}
{{- range $name, $value := .Values.settings }}
- {name: {{ quote $name }}, value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}}
{{- end }}
{{- end -}}

{{/* Takes a port. KubeRay's own probes ask Ray's dashboard, which the image leaves out. */}}
{{- define "facefarm.rayProbes" -}}
startupProbe: {tcpSocket: {port: {{ . }}}, periodSeconds: 2, failureThreshold: 150}
readinessProbe: {tcpSocket: {port: {{ . }}}, periodSeconds: 10, timeoutSeconds: 5}
livenessProbe: {tcpSocket: {port: {{ . }}}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
{{- end -}}
