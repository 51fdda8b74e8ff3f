{{- if .Values.monitoring.enabled -}}
{{- $name := include "standdown.name" . -}}
{{- $metadata := include "standdown.metadata" (list . $name) | fromYaml -}}
{{- $_ := mergeOverwrite $metadata.metadata.labels .Values.monitoring.labels -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ toYaml $metadata }}
spec:
  selector:
    matchLabels:
      {{- include "standdown.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      # Keeps the label "namespace" as the pair's, not the controller's.
      honorLabels: true
---
{{ mergeOverwrite (.Files.Get "files/alerts.yaml" | fromYaml) $metadata | toYaml }}
---
apiVersion: v1
kind: ConfigMap
{{ include "standdown.metadata" (list . (print $name "-dashboard")) }}
    grafana_dashboard: "1"
data:
  standdown.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
