{{- if include "standdown.guarded" . -}}
{{- $metadata := include "standdown.metadata" (list . (include "standdown.guardName" .)) -}}
apiVersion: v1
kind: Service
{{ $metadata }}
spec:
  selector:
    {{- include "standdown.labels" . | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.ports.service }}, targetPort: guard}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ $metadata }}
spec:
  maxUnavailable: 1
  # A broken guard must not stop a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "standdown.labels" . | nindent 6 }}
{{- end }}
