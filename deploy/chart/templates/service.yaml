{{- if include "standdown.guarded" . -}}
apiVersion: v1
kind: Service
{{ include "standdown.metadata" (list . (include "standdown.guardName" .)) }}
spec:
  selector:
    {{- include "standdown.selectorLabels" . | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.ports.service }}, targetPort: guard}
{{- end }}
