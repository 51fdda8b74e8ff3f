{{- $account := default dict .Values.serviceAccount -}}
{{- if dig "create" true $account -}}
apiVersion: v1
kind: ServiceAccount
{{ include "standdown.metadata" (list . (include "standdown.serviceAccountName" .)) }}
  {{- with $account.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
