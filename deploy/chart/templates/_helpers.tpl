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

{{/* Empty unless the release has a guard. */}}
{{- define "standdown.guarded" -}}
{{ if and .Values.guard.enabled (eq .Values.scope "cluster") }}true{{ end }}
{{- end }}

{{- define "standdown.labels" -}}
app.kubernetes.io/name: standdown
app.kubernetes.io/instance: {{ include "standdown.name" . }}
{{- end }}

{{/* Takes the chart's context and a name. */}}
{{- define "standdown.metadata" -}}
metadata:
  name: {{ last . }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "standdown.labels" (first .) | nindent 4 }}
{{- end }}

{{/* Binds a role to the ServiceAccount, and starts the role. Takes the chart's context, the kind and a name. */}}
{{- define "standdown.role" -}}
{{- $ := index . 0 }}{{ $kind := index . 1 }}{{ $name := index . 2 -}}
{{- $metadata := dict "name" $name "labels" (include "standdown.labels" $ | fromYaml) -}}
{{- if eq $kind "Role" }}{{ $_ := set $metadata "namespace" $.Release.Namespace }}{{ end -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "standdown.name" $ }}, namespace: {{ $.Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
{{- end }}

{{/* Takes the labels to require and the names to leave out. */}}
{{- define "standdown.namespaceSelector" -}}
{{- $selector := dict -}}
{{- with first . }}{{ $_ := set $selector "matchLabels" . }}{{ end -}}
{{- with last . }}{{ $_ := set $selector "matchExpressions" (list (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" .)) }}{{ end -}}
namespaceSelector: {{- toYaml $selector | nindent 2 }}
{{- end }}
