apiVersion: v1
kind: Service
metadata:
  {{- include "tiara.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "tiara.selector" (list . "coordinator") | nindent 4 }}
  ports:
    - name: api
      port: {{ .Values.service.port }}
      targetPort: grpc
      appProtocol: {{ .Values.tls.existingSecret | empty | ternary "kubernetes.io/h2c" "https" }}
{{- with .Values.ingress }}
{{- if .enabled }}
{{- $ingress := . }}
{{- range $kind, $paths := dict "web" (list "/") "grpc" (list "/tiara.v1.SearchService" "/tiara.v1.AdminService") }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "tiara.metadata" (list $ $kind) | nindent 2 }}
  annotations: {{ eq $kind "grpc" | ternary (merge (dict) $ingress.grpcAnnotations $ingress.annotations) $ingress.annotations | toJson }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      {{- with $ingress.tlsSecret }}
      secretName: {{ . }}
      {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          {{- range $paths }}
          - path: {{ . }}
            pathType: {{ eq $kind "grpc" | ternary "ImplementationSpecific" "Prefix" }}
            backend:
              service: { name: {{ include "tiara.name" $ }}, port: { name: api } }
          {{- end }}
{{- end }}
{{- end }}
{{- end }}
