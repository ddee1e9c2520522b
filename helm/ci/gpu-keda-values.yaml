scorer:
  nodeSelector: { accelerator: h100 }
  gpu: { enabled: true }
  autoscaling: { kind: keda, prometheusUrl: "http://prometheus.monitoring:9090" }
serviceMonitor: { enabled: true, labels: { release: prometheus } }
otlp: { endpoint: "http://collector.observability:4317" }
