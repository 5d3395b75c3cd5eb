{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "twinlog.name" . }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: twinlog
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  podMetricsEndpoints:
    {{- range $component, $keys := dict "mirror" .Values.config "engine" .Values.engine.config }}
    {{- $scheme := include "twinlog.scheme" $keys | lower }}
    - port: http
      scheme: {{ $scheme }}
      {{- if eq $scheme "https" }}
      # Prometheus dials a pod's address, which no certificate names.
      tlsConfig: {insecureSkipVerify: true}
      {{- end }}
      relabelings:
        - {action: keep, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], regex: {{ $component }}}
        # The alert rules look for jobs that begin so.
        - {action: replace, targetLabel: job, replacement: twinlog-{{ include "twinlog.name" $ }}}
    {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "twinlog.name" . }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
