{{- $budget := default dict .Values.podDisruptionBudget -}}
{{- if and (include "standdown.guarded" .) (dig "enabled" true $budget) -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "standdown.metadata" (list . (include "standdown.guardName" .)) }}
spec:
  {{- if kindIs "invalid" $budget.minAvailable }}
  maxUnavailable: {{ dig "maxUnavailable" 1 $budget }}
  {{- else }}
  minAvailable: {{ $budget.minAvailable }}
  {{- end }}
  # A broken guard must not stop a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "standdown.selectorLabels" . | nindent 6 }}
{{- end }}
