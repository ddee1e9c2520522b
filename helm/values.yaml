image:
  # Build deploy/Dockerfile, push it where your cluster can pull from, and name it here. It holds SigLIP, the model for
  # prompts, unless it is built with --build-arg SIGLIP=false.
  repository: tiara
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with admin-token, worker-token, metrics-token, sealing-key and, for the chart's own Redis, redis-password
# (letters and digits). Without one the chart makes it once, and keeps it through upgrades and uninstalls.
# Set this where charts are rendered without a cluster, as in Argo CD: each rendering would make new secrets.
existingSecret: ""

# Tiara's settings, as in its TOML file. They go in a ConfigMap, so put keys in siteKeysSecret.
settings:
  coordinator:
    scoring_slots: 64
  sources:
    clipart:
      path: /opt/tiara/clipart.zip

# A Secret whose entries become the coordinators' variables, such as TIARA_SOURCES__FLICKR__API_KEY.
siteKeysSecret: ""

# Mounted in all of Tiara's pods, for collections, ONNX files and GloVe files.
extraVolumes: []
extraVolumeMounts: []

coordinator:
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 768Mi }
    limits: { memory: 4Gi }
  env: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

oracle:
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 96Mi }
    limits: { memory: 1Gi }
  env: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

scorer:
  replicas: 2
  resources:
    # With SigLIP in the image. Without it, 1Gi and 2Gi are enough.
    requests: { cpu: "1", memory: 1536Mi }
    # A worker runs one model on each core that it may use, so the limit also bounds its memory.
    limits: { cpu: "2", memory: 4Gi }
  env: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  gpu:
    enabled: false
    # The default is the image's tag with -gpu.
    tag: ""
    # These replace the ones above. Decoding must keep up with the card.
    resources:
      requests: { cpu: "8", memory: 4Gi }
      limits: { memory: 8Gi, nvidia.com/gpu: 1 }
    tolerations:
      - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
  autoscaling:
    # none, hpa (on CPU) or keda (on the depth of the scoring queue, which needs serviceMonitor).
    kind: none
    minReplicas: 1
    maxReplicas: 10
    cpuPercent: 80
    picturesPerWorker: 16
    prometheusUrl: ""

redis:
  image: redis:8-alpine
  nodeSelector: {}
  tolerations: []

store:
  # A Secret with url and, for Sentinel, sentinels: TIARA_STORE__URL and TIARA_STORE__SENTINELS. It replaces the chart's Redis.
  existingSecret: ""
  size: 8Gi
  storageClass: ""
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 4Gi }

cache:
  # A Secret with url: TIARA_CACHE__URL. It replaces the chart's Redis.
  existingSecret: ""
  maxMemory: 1gb
  resources:
    requests: { cpu: 100m, memory: 1280Mi }
    limits: { memory: 1536Mi }

tls:
  # A Secret with tls.crt, tls.key and ca.crt, whose certificate names the coordinators' and both workers' Services.
  # All of Tiara's pods then speak TLS. Without it they speak in clear, inside the network policies.
  existingSecret: ""

service:
  type: ClusterIP
  port: 7700
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # Tokens pass through it, so it must have a certificate: here, or the controller's own.
  tlsSecret: ""
  # The gRPC paths get an Ingress of their own, since most controllers need to be told of them.
  annotations: {}
  grpcAnnotations: {}

networkPolicy:
  enabled: true
  # Who may reach the coordinators. None means everyone; every call needs a token in any case.
  clients: []
  # Who may reach the workers' /metrics.
  scrapers:
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } }
  # Egress rules for what is outside the chart: the coordinators' way to an external store or cache, and every pod's
  # way to an OTLP collector. By default those ports are open to private addresses only.
  externalRedis:
    - to: &private
        - ipBlock: { cidr: 10.0.0.0/8 }
        - ipBlock: { cidr: 172.16.0.0/12 }
        - ipBlock: { cidr: 192.168.0.0/16 }
        - namespaceSelector: {}
      ports: [{ port: 6379 }, { port: 6380 }, { port: 26379 }]
  collector:
    - to: *private
      ports: [{ port: 4317 }]
  # The oracle workers' way to the sites: public addresses only.
  sites:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: { cidr: "2000::/3" }
      ports: [{ port: 443 }, { port: 80 }]

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

otlp:
  # Such as http://collector.observability:4317.
  endpoint: ""
