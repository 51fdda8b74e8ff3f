{{- /*
"helm upgrade --reuse-values" takes its defaults from the chart that is installed. So the templates allow
for a value being absent, unless every version of the chart has had it.
*/ -}}

{{/* A Service's name starts with a letter, has no dot, and with our suffixes fits in 63 characters. */}}
{{- define "standdown.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (hasPrefix "standdown" $name) }}{{ $name = print "standdown-" $name }}{{ end -}}
{{- if gt (len $name) 54 }}{{ $name = print (trunc 45 $name) "-" (sha256sum $name | trunc 8) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "standdown.guardName" -}}
{{ include "standdown.name" . }}-guard
{{- end }}

{{/* Empty unless the guard is installed. */}}
{{- define "standdown.guarded" -}}
{{ if and .Values.guard.enabled (eq .Values.scope "cluster") }}true{{ end }}
{{- end }}

{{- define "standdown.serviceAccountName" -}}
{{- $account := default dict .Values.serviceAccount -}}
{{- if dig "create" true $account -}}
{{ default (include "standdown.name" .) $account.name }}
{{- else -}}
{{ required "with serviceAccount.create=false, set serviceAccount.name to the account that you made" $account.name }}
{{- end -}}
{{- end }}

{{/* A Deployment's selector cannot change, so commonLabels stay out of it. */}}
{{- define "standdown.selectorLabels" -}}
app.kubernetes.io/name: standdown
app.kubernetes.io/instance: {{ include "standdown.name" . }}
{{- end }}

{{- define "standdown.labels" -}}
{{ merge (include "standdown.selectorLabels" . | fromYaml) (default dict .Values.commonLabels) | toYaml }}
{{- end }}

{{/* Takes the chart's context and a name. */}}
{{- define "standdown.metadata" -}}
metadata:
  name: {{ last . | quote }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "standdown.labels" (first .) | nindent 4 }}
{{- end }}
