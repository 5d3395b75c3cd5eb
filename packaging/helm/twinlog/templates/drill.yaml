{{- if .Values.drill.enabled }}
{{- $files := dict "mm2.properties" (required "a drill needs config" .Values.config) "drill.yaml" .Values.drill.plan }}
{{- $args := list "drill" "/etc/twinlog/config/drill.yaml" "--mirror" "/etc/twinlog/config/mm2.properties" "--yes" }}
{{- $drill := dict "root" . "component" "drill" "files" $files "args" $args "resources" .Values.resources }}
{{ include "twinlog.configuration" $drill }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "twinlog.metadata" $drill | nindent 2 }}
spec:
  schedule: {{ .Values.drill.schedule | quote }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 1800
  jobTemplate:
    spec:
      # A second try that passes must not hide a drill that failed.
      backoffLimit: 0
      activeDeadlineSeconds: 7200
      template:
        {{- include "twinlog.pod" $drill | nindent 8 }}
{{- end }}
