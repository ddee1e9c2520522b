{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "tiara.metadata" (list . "") | nindent 2 }}
    {{- range $label, $value := .Values.serviceMonitor.labels }}
    {{ $label }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "tiara.selector" (list . "") | nindent 6 }}
  endpoints:
    # Only the three roles' headless Services have a port of this name.
    - port: grpc
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials: { name: {{ include "tiara.secret" . }}, key: metrics-token }
      {{- with .Values.tls.existingSecret }}
      scheme: https
      tlsConfig:
        serverName: {{ include "tiara.name" $ }}-coordinator.{{ $.Release.Namespace }}.svc
        ca:
          secret: { name: {{ . }}, key: ca.crt }
      {{- end }}
{{- end }}
