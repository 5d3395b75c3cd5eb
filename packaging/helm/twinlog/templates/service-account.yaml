apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "twinlog.name" . }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
