{{- /* The rules are in files/rbac.yaml. This gives them the Helm release's names. */ -}}
{{- $rules := .Files.Get "files/rbac.yaml" | fromYaml -}}
{{- $name := include "standdown.name" . -}}
{{- $guard := include "standdown.guardName" . -}}
{{- $roles := list
  (dict "name" $name "kind" (eq .Values.scope "cluster" | ternary "ClusterRole" "Role") "rules" $rules.controller)
  (dict "name" (print $name "-lease") "kind" "Role" "rules" $rules.lease) -}}
{{- if include "standdown.guarded" . }}
  {{- $roles = append $roles (dict "name" $guard "kind" "ClusterRole" "rules" $rules.guard) }}
  {{- $roles = append $roles (dict "name" $guard "kind" "Role" "rules" $rules.guardAtHome) }}
{{- end }}

{{- range $role := $roles }}
  {{- $granted := list }}
  {{- range $rule := $role.rules }}
    {{- if has "standdown-guard" $rule.resourceNames }}
      {{- $_ := set $rule "resourceNames" (append (without $rule.resourceNames "standdown-guard") $guard) }}
    {{- end }}
    {{- /* cert-manager writes the Secret and the caBundles. */}}
    {{- if and $.Values.guard.certManager (has "secrets" $rule.resources) }}
      {{- $_ := set $rule "verbs" (without $rule.verbs "create" "update" "patch") }}
    {{- end }}
    {{- if not (and $.Values.guard.certManager (has "admissionregistration.k8s.io" $rule.apiGroups)) }}
      {{- $granted = append $granted $rule }}
    {{- end }}
  {{- end }}
  {{- $metadata := dict "name" $role.name "labels" (include "standdown.labels" $ | fromYaml) }}
  {{- if eq $role.kind "Role" }}{{ $_ := set $metadata "namespace" $.Release.Namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $granted | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role.kind }}, name: {{ $role.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "standdown.serviceAccountName" $ | quote }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
