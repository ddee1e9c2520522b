{{- define "tiara.peer" -}}
podSelector: { matchLabels: {{ include "tiara.selector" . | fromYaml | toJson }} }
{{- end }}
{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $calls := dict "coordinator" (list "oracle" "scorer" "store" "cache") "test" (list "coordinator") }}
{{- range $component := list "coordinator" "oracle" "scorer" "store" "cache" "test" }}
{{- $isTiara := has $component (list "coordinator" "oracle" "scorer") }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tiara.metadata" (list $ $component) | nindent 2 }}
spec:
  {{ include "tiara.peer" (list $ $component) }}
  policyTypes: [Ingress, Egress]
  {{- if eq $component "coordinator" }}
  ingress:
    - ports: [{ port: 7700 }]
      {{- with $policy.clients }}
      from: {{ concat . $policy.scrapers (list (include "tiara.peer" (list $ "test") | fromYaml)) | toJson }}
      {{- end }}
  {{- else if ne $component "test" }}
  ingress:
    - ports: [{ port: {{ $isTiara | ternary 7700 6379 }} }]
      from:
        - {{ include "tiara.peer" (list $ "coordinator") }}
        {{- range $isTiara | ternary $policy.scrapers list }}
        - {{ toJson . }}
        {{- end }}
  {{- end }}
  {{- if or $isTiara (eq $component "test") }}
  egress:
    # To any address, since a node's own DNS cache is no pod.
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- range get $calls $component | default list }}
    - to: [{ {{ include "tiara.peer" (list $ .) }} }]
    {{- end }}
    {{- $outside := and $isTiara (not (empty $.Values.otlp.endpoint)) | ternary $policy.collector list }}
    {{- if eq $component "oracle" }}
    {{- $outside = concat $outside $policy.sites }}
    {{- else if and (eq $component "coordinator") (or $.Values.store.existingSecret $.Values.cache.existingSecret) }}
    {{- $outside = concat $outside $policy.externalRedis }}
    {{- end }}
    {{- range $outside }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
