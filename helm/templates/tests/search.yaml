apiVersion: v1
kind: Pod
metadata:
  {{- include "tiara.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "tiara.pod" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: search
      image: {{ printf "%s:%s" .Values.image.repository (include "tiara.tag" .) | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      {{- include "tiara.container" . | nindent 6 }}
      resources:
        requests: { cpu: 50m, memory: 64Mi }
        limits: { memory: 256Mi }
      command:
        - sh
        - -ec
        - |
          read -r unique < /proc/sys/kernel/random/uuid
          TIARA_TOKEN=`tiara tenant add "test-$unique"`
          export TIARA_TOKEN
          trap 'tiara tenant remove "test-$unique"' EXIT
          {{- if (.Values.settings.sources).clipart }}
          tiara search --source clipart --class "sports car" --images 40 --top 5
          {{- else }}
          tiara usage
          {{- end }}
      env:
        - { name: TIARA_SERVER, value: {{ include "tiara.url" (list . "coordinator") | quote }} }
        {{- include "tiara.fromSecret" (list "TIARA_ADMIN_TOKEN" (include "tiara.secret" .) "admin-token") | nindent 8 }}
        {{- include "tiara.trust" . | nindent 8 }}
      {{- with .Values.tls.existingSecret }}
      volumeMounts:
        - { name: tls, mountPath: /etc/tiara-tls, readOnly: true }
  volumes:
    - name: tls
      secret: { secretName: {{ . }}, items: [{ key: ca.crt, path: ca.crt }] }
      {{- end }}
