# docs/reference/kubernetes.md explains these.
# `twinlog import --helm` writes them from Strimzi's or Connect's files.

# Built from packaging/Containerfile. The tag defaults to the chart's appVersion.
image:
  repository: twinlog
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The mirror's file. Without one there are no workers.
config: ""
replicas: 2
# Run only the flows into these sites.
clusters: []
resources:
  requests: {cpu: 250m, memory: 512Mi}

# The rest of this part holds for the workers, the drill and the engine.
# Secrets of the release's namespace. Each appears as /etc/twinlog/secrets/NAME.
secrets: []
env: []
volumes: []
volumeMounts: []
# For a cloud's workload identity.
serviceAccountAnnotations: {}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
affinity: {}
tolerations: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# A PodMonitor and a PrometheusRule, which need the Prometheus operator.
monitoring:
  enabled: false
  labels: {}

drill:
  enabled: false
  schedule: "0 10 * * 2"
  plan: |
    mode: live

engine:
  enabled: false
  # Each is a broker and a controller.
  replicas: 3
  # Broker keys, which beat the chart's own.
  config: ""
  storage: 20Gi
  storageClass: ""
  resources:
    requests: {cpu: 500m, memory: 1Gi}
