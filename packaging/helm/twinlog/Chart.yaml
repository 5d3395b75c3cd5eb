apiVersion: v2
name: twinlog
description: Replicates between Kafka clusters from a MirrorMaker 2 file, and can run a site of its own.
version: 0.1.0
appVersion: "0.1.0"
# The engine takes its node id from the label with a pod's index.
kubeVersion: ">=1.28.0-0"
