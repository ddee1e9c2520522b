{{- $scaling := .Values.scorer.autoscaling }}
{{- $name := include "tiara.name" . }}
{{- if eq $scaling.kind "hpa" }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "tiara.metadata" (list . "scorer") | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-scorer }
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ $scaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ $scaling.cpuPercent }} }
{{- else if eq $scaling.kind "keda" }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "tiara.metadata" (list . "scorer") | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ $name }}-scorer }
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ quote $scaling.prometheusUrl }}
        threshold: {{ quote $scaling.picturesPerWorker }}
        query: sum(avg_over_time(tiara_queue_depth{queue=~"scoring|in_flight", namespace="{{ .Release.Namespace }}", service="{{ $name }}-coordinator"}[2m]))
{{- end }}
