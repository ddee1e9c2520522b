{{- $name := include "tiara.name" . }}
{{- $secret := include "tiara.secret" . }}
{{- $tls := .Values.tls.existingSecret }}
{{- range $role := list "coordinator" "oracle" "scorer" }}
{{- $own := get $.Values $role }}
{{- $this := list $ $role }}
{{- $gpu := and (eq $role "scorer") $.Values.scorer.gpu.enabled }}
{{- $tag := $gpu | ternary ($.Values.scorer.gpu.tag | default (printf "%s-gpu" (include "tiara.tag" $))) (include "tiara.tag" $) }}
{{- /* Kubernetes's gRPC probe cannot speak TLS. A worker listens only once it is ready. */}}
{{- $probe := $tls | empty | ternary "grpc: { port: 7700 }" "tcpSocket: { port: 7700 }" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tiara.metadata" $this | nindent 2 }}
spec:
  {{- if or (ne $role "scorer") (eq $.Values.scorer.autoscaling.kind "none") }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    # There may be no spare card for a new pod to start on.
    rollingUpdate: { maxSurge: 1, maxUnavailable: {{ $gpu | ternary 1 0 }} }
  selector:
    matchLabels:
      {{- include "tiara.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tiara.selector" $this | nindent 8 }}
      annotations: {{ merge (dict "checksum/settings" (toJson $.Values.settings | sha256sum)) $own.podAnnotations | toJson }}
    spec:
      {{- include "tiara.pod" $ | nindent 6 }}
      terminationGracePeriodSeconds: 40
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ $gpu | ternary (concat $own.tolerations $.Values.scorer.gpu.tolerations) $own.tolerations | toJson }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - maxSkew: 1
          topologyKey: {{ . }}
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "tiara.selector" $this | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $role }}
          image: {{ printf "%s:%s" $.Values.image.repository $tag | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve, --role, {{ $role }}, --listen, "0.0.0.0:7700"{{ if $gpu }}, --device, cuda{{ end }}]
          {{- include "tiara.container" $ | nindent 10 }}
          resources: {{ $gpu | ternary $.Values.scorer.gpu.resources $own.resources | toJson }}
          ports:
            - { name: grpc, containerPort: 7700 }
          startupProbe: { {{ $probe }}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 150 }
          readinessProbe: { {{ $probe }}, periodSeconds: 5, timeoutSeconds: 5 }
          livenessProbe: { {{ $probe }}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 6 }
          lifecycle:
            # Time for Services and DNS to stop naming this pod.
            preStop: { sleep: { seconds: 5 } }
          {{- if and (eq $role "coordinator") $.Values.siteKeysSecret }}
          envFrom:
            - secretRef: { name: {{ $.Values.siteKeysSecret }} }
          {{- end }}
          env:
            - { name: TIARA_CONFIG, value: /etc/tiara/tiara.toml }
            {{- include "tiara.fromSecret" (list "TIARA_WORKER_TOKEN" $secret "worker-token") | nindent 12 }}
            {{- include "tiara.fromSecret" (list "TIARA_METRICS_TOKEN" $secret "metrics-token") | nindent 12 }}
            {{- if $tls }}
            - { name: TIARA_TLS__CERT, value: /etc/tiara-tls/tls.crt }
            - { name: TIARA_TLS__KEY, value: /etc/tiara-tls/tls.key }
            {{- end }}
            {{- with $.Values.otlp.endpoint }}
            - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }} }
            {{- end }}
            {{- if eq $role "coordinator" }}
            {{- include "tiara.fromSecret" (list "TIARA_ADMIN_TOKEN" $secret "admin-token") | nindent 12 }}
            {{- include "tiara.fromSecret" (list "TIARA_SEALING_KEY" $secret "sealing-key") | nindent 12 }}
            {{- include "tiara.trust" $ | nindent 12 }}
            {{- if $.Values.ingress.enabled }}
            - { name: TIARA_WEB__HOSTS, value: {{ quote $.Values.ingress.host }} }
            {{- end }}
            - { name: TIARA_WORKERS__ORACLES, value: {{ include "tiara.url" (list $ "oracle") | quote }} }
            - { name: TIARA_WORKERS__SCORERS, value: {{ include "tiara.url" (list $ "scorer") | quote }} }
            {{- if not (and $.Values.store.existingSecret $.Values.cache.existingSecret) }}
            {{- include "tiara.fromSecret" (list "REDIS_PASSWORD" $secret "redis-password") | nindent 12 }}
            {{- end }}
            {{- range $redis := list "store" "cache" }}
            {{- $variable := printf "TIARA_%s__URL" (upper $redis) }}
            {{- with (get $.Values $redis).existingSecret }}
            {{- include "tiara.fromSecret" (list $variable . "url") | nindent 12 }}
            {{- else }}
            - { name: {{ $variable }}, value: "redis://:$(REDIS_PASSWORD)@{{ $name }}-{{ $redis }}.{{ $.Release.Namespace }}.svc:6379" }
            {{- end }}
            {{- end }}
            {{- with $.Values.store.existingSecret }}
            - name: TIARA_STORE__SENTINELS
              valueFrom:
                secretKeyRef: { name: {{ . }}, key: sentinels, optional: true }
            {{- end }}
            {{- end }}
            {{- with $own.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          volumeMounts:
            - { name: settings, mountPath: /etc/tiara, readOnly: true }
            - { name: scratch, mountPath: /tmp }
            {{- if $tls }}
            - { name: tls, mountPath: /etc/tiara-tls, readOnly: true }
            {{- end }}
            {{- with $.Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - { name: settings, configMap: { name: {{ $name }} } }
        - { name: scratch, emptyDir: {} }
        {{- if $tls }}
        - { name: tls, secret: { secretName: {{ $tls }} } }
        {{- end }}
        {{- with $.Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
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
    - { name: grpc, port: 7700 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tiara.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "tiara.selector" $this | nindent 6 }}
{{- end }}
