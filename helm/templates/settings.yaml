apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tiara.metadata" (list . "") | nindent 2 }}
data:
  tiara.toml: {{ toToml .Values.settings | quote }}
