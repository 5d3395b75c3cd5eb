{{- define "twinlog.brokerKeys" -}}
{{- $replicas := int .root.Values.engine.replicas -}}
process.roles = broker,controller
controller.quorum.voters = {{ range $id := until $replicas }}{{ if $id }},{{ end }}{{ $id }}@{{ $.name }}-{{ $id }}.{{ $.domain }}:9093{{ end }}
controller.listener.names = CONTROLLER
inter.broker.listener.name = CLIENTS
listeners = CLIENTS://:9092,CONTROLLER://:9093
listener.security.protocol.map = CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT
log.dirs = /var/lib/twinlog/data
default.replication.factor = {{ min $replicas 3 }}
min.insync.replicas = {{ ternary 2 1 (ge $replicas 3) }}
{{ .root.Values.engine.config }}
{{- end }}

{{- if .Values.engine.enabled }}
{{- $name := printf "%s-engine" (include "twinlog.name" .) }}
{{- $domain := printf "%s-nodes.%s.svc" $name .Release.Namespace }}
{{- $keys := include "twinlog.brokerKeys" (dict "root" . "name" $name "domain" $domain) }}
{{- $args := list "broker" "/etc/twinlog/config/broker.properties" "--override" "node.id=$(POD_INDEX)"
  "--override" (printf "advertised.listeners=CLIENTS://$(POD_NAME).%[1]s:9092,CONTROLLER://$(POD_NAME).%[1]s:9093" $domain) }}
{{- $engine := dict "root" . "component" "engine" "files" (dict "broker.properties" $keys) "args" $args
  "resources" .Values.engine.resources "scheme" (include "twinlog.scheme" $keys) "ports" (dict "clients" 9092 "controller" 9093) }}
{{ include "twinlog.configuration" $engine }}
---
{{ include "twinlog.disruptionBudget" $engine }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "twinlog.metadata" $engine | nindent 2 }}
spec:
  replicas: {{ .Values.engine.replicas }}
  serviceName: {{ $name }}-nodes
  # No node is ready before most of them run.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "twinlog.selector" $engine | nindent 6 }}
  template:
    {{- include "twinlog.pod" $engine | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: twinlog-data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.engine.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.engine.storage }}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "twinlog.metadata" (merge (dict "suffix" "-nodes") $engine) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "twinlog.selector" $engine | nindent 4 }}
  ports:
    - {name: clients, port: 9092}
    - {name: controller, port: 9093}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "twinlog.metadata" $engine | nindent 2 }}
spec:
  selector:
    {{- include "twinlog.selector" $engine | nindent 4 }}
  ports:
    - {name: clients, port: 9092}
{{- end }}
