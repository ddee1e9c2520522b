{{- if not .Values.existingSecret }}
{{- $earlier := (lookup "v1" "Secret" .Release.Namespace (include "tiara.name" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "tiara.metadata" (list . "") | nindent 2 }}
  annotations:
    # The store's volume outlives the release, and its site keys cannot be read without sealing-key.
    helm.sh/resource-policy: keep
data:
  {{- range list "admin-token" "worker-token" "metrics-token" "sealing-key" "redis-password" }}
  {{ . }}: {{ get $earlier . | default (randAlphaNum 40 | b64enc) }}
  {{- end }}
{{- end }}
