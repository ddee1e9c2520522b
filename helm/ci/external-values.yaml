existingSecret: tiara-secrets
siteKeysSecret: site-keys
store: { existingSecret: sentinel }
cache: { existingSecret: cache }
tls: { existingSecret: tiara-tls }
scorer:
  autoscaling: { kind: hpa }
ingress:
  enabled: true
  className: nginx
  host: tiara.example.org
  tlsSecret: public-tls
  grpcAnnotations: { nginx.ingress.kubernetes.io/backend-protocol: GRPCS }
networkPolicy:
  clients: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress-nginx } } }]
serviceMonitor: { enabled: true }
settings:
  contact: pictures@example.org
  sources:
    clipart: null
    flickr: { quota: 3400/1h, concurrency: 4 }
    archive: { path: /data/archive }
extraVolumes: [{ name: data, persistentVolumeClaim: { claimName: archive } }]
extraVolumeMounts: [{ name: data, mountPath: /data, readOnly: true }]
