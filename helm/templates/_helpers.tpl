{{/* Short enough to leave room for a component's name. */}}
{{- define "tiara.name" -}}
{{- (contains "tiara" .Release.Name | ternary .Release.Name (printf "%s-tiara" .Release.Name)) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{/* These take a list of the root and a component. */}}
{{- define "tiara.selector" -}}
app.kubernetes.io/name: tiara
app.kubernetes.io/instance: {{ (first .).Release.Name }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "tiara.metadata" -}}
{{- $root := first . -}}
name: {{ list (include "tiara.name" $root) (last .) | compact | join "-" }}
namespace: {{ $root.Release.Namespace }}
labels:
  {{- include "tiara.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{- define "tiara.url" -}}
{{- $root := first . -}}
{{ $root.Values.tls.existingSecret | empty | ternary "http" "https" }}://{{ include "tiara.name" $root }}-{{ last . }}.{{ $root.Release.Namespace }}.svc:7700
{{- end }}

{{- define "tiara.secret" -}}
{{ .Values.existingSecret | default (include "tiara.name" .) }}
{{- end }}

{{- define "tiara.tag" -}}
{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes a list of a variable, a Secret and its key. */}}
{{- define "tiara.fromSecret" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: { name: {{ index . 1 }}, key: {{ index . 2 }} }
{{- end }}

{{/* The restricted pod standard. */}}
{{- define "tiara.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "tiara.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* How a client inside the cluster comes to trust its peer. */}}
{{- define "tiara.trust" -}}
{{- if .Values.tls.existingSecret -}}
- { name: TIARA_TLS__CA, value: /etc/tiara-tls/ca.crt }
{{- else -}}
- { name: TIARA_TLS__INSECURE, value: "true" }
{{- end }}
{{- end }}
