{{/* Short enough for a CronJob's name, and for the label with a StatefulSet's revision. */}}
{{- define "twinlog.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{/* These take the root as `root`, and "mirror", "drill" or "engine" as `component`. */}}
{{- define "twinlog.selector" -}}
app.kubernetes.io/name: twinlog
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "twinlog.metadata" -}}
name: {{ include "twinlog.name" .root }}-{{ .component }}{{ .suffix }}
labels:
  {{- include "twinlog.selector" . | nindent 2 }}
{{- end }}

{{/* `files` is the component's configuration, by file name. */}}
{{- define "twinlog.configuration" -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "twinlog.metadata" . | nindent 2 }}
data:
  {{- range $name, $text := .files }}
  {{ $name }}: {{ $text | b64enc | quote }}
  {{- end }}
{{- end }}

{{- define "twinlog.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "twinlog.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if eq .component "mirror" }}
  # While a target is away no worker is ready, and that must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels:
      {{- include "twinlog.selector" . | nindent 6 }}
{{- end }}

{{/* HTTP or HTTPS, for a file of keys. */}}
{{- define "twinlog.scheme" -}}
{{- if regexMatch `(?m)^\s*http\.listen\b` . }}
{{- fail "remove http.listen from the config: the chart sets it, for its probes" }}
{{- end }}
{{- ternary "HTTPS" "HTTP" (regexMatch `(?m)^\s*http\.ssl\.keystore\.location\b` .) }}
{{- end }}

{{/* Also takes `files`, `args` and `resources`, and for a server `scheme` and `ports`. */}}
{{- define "twinlog.pod" -}}
{{- $values := .root.Values -}}
metadata:
  labels:
    {{- merge (include "twinlog.selector" . | fromYaml) $values.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- merge (dict "checksum/config" (toJson .files | sha256sum)) $values.podAnnotations | toYaml | nindent 4 }}
spec:
  serviceAccountName: {{ include "twinlog.name" .root }}
  automountServiceAccountToken: false
  # A Service named kafka would set KAFKA_PORT, which the engine takes for a broker key.
  enableServiceLinks: false
  restartPolicy: {{ ternary "Never" "Always" (eq .component "drill") }}
  terminationGracePeriodSeconds: {{ ternary 300 60 (eq .component "engine") }}
  securityContext: {{ toJson $values.podSecurityContext }}
  imagePullSecrets: {{ toJson $values.imagePullSecrets }}
  nodeSelector: {{ toJson $values.nodeSelector }}
  affinity: {{ toJson $values.affinity }}
  tolerations: {{ toJson $values.tolerations }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "twinlog.selector" . | nindent 10 }}
  containers:
    - name: twinlog
      image: {{ printf "%s:%s" $values.image.repository (toString ($values.image.tag | default .root.Chart.AppVersion)) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: {{ toJson .args }}
      workingDir: /var/lib/twinlog
      resources: {{ toJson .resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      env:
        - {name: TWINLOG_HTTP_LISTEN, value: ":8083"}
        {{- if eq .component "engine" }}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_INDEX, valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}}
        {{- end }}
        {{- range $values.env }}
        - {{ toJson . }}
        {{- end }}
      {{- if .scheme }}
      ports:
        - {name: http, containerPort: 8083}
        {{- range $name, $port := .ports }}
        - {name: {{ $name }}, containerPort: {{ $port }}}
        {{- end }}
      # An engine checks its logs after a crash, which may take an hour.
      startupProbe:
        httpGet: {path: /healthz, port: http, scheme: {{ .scheme }}}
        periodSeconds: 2
        failureThreshold: 1800
      livenessProbe:
        httpGet: {path: /healthz, port: http, scheme: {{ .scheme }}}
        timeoutSeconds: 5
        failureThreshold: 5
      readinessProbe:
        httpGet: {path: /readyz, port: http, scheme: {{ .scheme }}}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      volumeMounts:
        - {name: twinlog-config, mountPath: /etc/twinlog/config, readOnly: true}
        - {name: twinlog-data, mountPath: /var/lib/twinlog}
        - {name: twinlog-tmp, mountPath: /tmp}
        {{- range $index, $name := $values.secrets }}
        - {name: twinlog-secret-{{ $index }}, mountPath: {{ printf "/etc/twinlog/secrets/%s" $name | quote }}, readOnly: true}
        {{- end }}
        {{- range $values.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {name: twinlog-config, secret: {secretName: {{ include "twinlog.name" .root }}-{{ .component }}}}
    - {name: twinlog-tmp, emptyDir: {}}
    {{- if ne .component "engine" }}
    - {name: twinlog-data, emptyDir: {}}
    {{- end }}
    {{- range $index, $name := $values.secrets }}
    - {name: twinlog-secret-{{ $index }}, secret: {secretName: {{ $name | quote }}}}
    {{- end }}
    {{- range $values.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
