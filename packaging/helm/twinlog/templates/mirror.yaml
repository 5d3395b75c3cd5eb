{{- if not (or .Values.config .Values.engine.enabled) }}
{{- fail "set config to a mirror's file, as with --set-file config=mm2.properties, or set engine.enabled" }}
{{- end }}
{{- if .Values.config }}
{{- if not (regexMatch `(?m)^\W*clusters\s*[=:\s]\s*\w` .Values.config) }}
{{- fail "config is no mirror file, since it has no `clusters`; `twinlog import --helm` converts Strimzi's and Connect's files" }}
{{- end }}
{{- if regexMatch `(?mi)^\s*[^#!\s]+\.engine\.enabled\W+true` .Values.config }}
{{- fail "a worker's pod has no lasting disk for an embedded site; use the chart's engine.enabled" }}
{{- end }}
{{- $args := list "mirror" "/etc/twinlog/config/mm2.properties" }}
{{- with .Values.clusters }}{{ $args = concat $args (list "--clusters") . }}{{ end }}
{{- $mirror := dict "root" . "component" "mirror" "files" (dict "mm2.properties" .Values.config) "args" $args
  "resources" .Values.resources "scheme" (include "twinlog.scheme" .Values.config) }}
{{ include "twinlog.configuration" $mirror }}
---
{{ include "twinlog.disruptionBudget" $mirror }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "twinlog.metadata" $mirror | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "twinlog.selector" $mirror | nindent 6 }}
  template:
    {{- include "twinlog.pod" $mirror | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "twinlog.metadata" $mirror | nindent 2 }}
spec:
  # The console is needed most while a site is away, when the workers may not be ready.
  publishNotReadyAddresses: true
  # A login's session lives in one worker.
  sessionAffinity: ClientIP
  selector:
    {{- include "twinlog.selector" $mirror | nindent 4 }}
  ports:
    - {name: http, port: 8083}
{{- end }}
