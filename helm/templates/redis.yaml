{{- range $redis := list "store" "cache" }}
{{- $own := get $.Values $redis }}
{{- $this := list $ $redis }}
{{- if not $own.existingSecret }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "tiara.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "tiara.name" $ }}-{{ $redis }}
  selector:
    matchLabels:
      {{- include "tiara.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tiara.selector" $this | nindent 8 }}
    spec:
      {{- include "tiara.pod" $ | nindent 6 }}
      nodeSelector: {{ toJson $.Values.redis.nodeSelector }}
      tolerations: {{ toJson $.Values.redis.tolerations }}
      containers:
        - name: redis
          image: {{ quote $.Values.redis.image }}
          command: [redis-server, --requirepass, $(REDIS_PASSWORD), --save, ""]
          {{- if eq $redis "store" }}
          # With diskless sync, a backup taken through stdout would end in a marker that stops its restore.
          args: [--dir, /data, --appendonly, "yes", --maxmemory-policy, noeviction, --repl-diskless-sync, "no"]
          volumeMounts:
            - { name: data, mountPath: /data }
          {{- else }}
          args: [--maxmemory, {{ quote $own.maxMemory }}, --maxmemory-policy, allkeys-lru]
          {{- end }}
          {{- include "tiara.container" $ | nindent 10 }}
          resources: {{ toJson $own.resources }}
          env:
            {{- include "tiara.fromSecret" (list "REDIS_PASSWORD" (include "tiara.secret" $) "redis-password") | nindent 12 }}
            - { name: REDISCLI_AUTH, value: $(REDIS_PASSWORD) }
          ports:
            - { name: redis, containerPort: 6379 }
          readinessProbe: { tcpSocket: { port: 6379 }, periodSeconds: 2 }
  {{- if eq $redis "store" }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: { storage: {{ $own.size }} }
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tiara.metadata" $this | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "tiara.selector" $this | nindent 4 }}
  ports:
    - { name: redis, port: 6379 }
{{- end }}
{{- end }}
