{{- /*
The webhooks are in files/webhooks.yaml. This gives them the Helm release's names and scope.
There is no caBundle here: the guard or cert-manager writes it, and a placeholder would be applied over it.
*/ -}}
{{- if include "standdown.guarded" . }}
{{- $guard := include "standdown.guardName" . }}
{{- range $kind, $webhooks := .Files.Get "files/webhooks.yaml" | fromYaml }}
  {{- range $webhook := $webhooks }}
    {{- $_ := mergeOverwrite $webhook.clientConfig.service (dict "namespace" $.Release.Namespace "name" $guard "port" $.Values.ports.service) }}
    {{- $required := $.Values.guard.namespaceLabels }}
    {{- $excluded := default list $.Values.guard.excludeNamespaces }}
    {{- $timeout := default $webhook.timeoutSeconds $.Values.guard.timeoutSeconds | int }}
    {{- /* The probe is a dry run in the guard's own namespace, which need not be in scope. */}}
    {{- if hasPrefix "/probe/" $webhook.clientConfig.service.path }}
      {{- $_ := set $webhook.objectSelector.matchLabels "standdown/probe" $guard }}
      {{- $required = dict }}
      {{- $excluded = without $excluded $.Release.Namespace }}
      {{- /* The probe waits 20 seconds for its two webhooks together. */}}
      {{- $timeout = min $timeout 9 }}
    {{- end }}
    {{- $_ := set $webhook "timeoutSeconds" $timeout }}

    {{- /* The values take the place of the file's list of names. The rest of its selector stays. */}}
    {{- $selector := omit (default dict $webhook.namespaceSelector) "matchExpressions" }}
    {{- $expressions := list }}
    {{- with $excluded }}
      {{- $expressions = list (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" .) }}
    {{- end }}
    {{- range dig "namespaceSelector" "matchExpressions" list $webhook }}
      {{- if ne .key "kubernetes.io/metadata.name" }}{{ $expressions = append $expressions . }}{{ end }}
    {{- end }}
    {{- with $expressions }}{{ $_ := set $selector "matchExpressions" . }}{{ end }}
    {{- with $required }}{{ $_ := merge $selector (dict "matchLabels" .) }}{{ end }}
    {{- $_ := set $webhook "namespaceSelector" $selector }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $guard }}
  labels:
    {{- include "standdown.labels" $ | nindent 4 }}
  annotations:
    # AKS would rewrite the namespaceSelector, and a GitOps tool would change it back.
    admissions.enforcer/disabled: "true"
    {{- if $.Values.guard.certManager }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $guard }}
    {{- end }}
webhooks: {{- toYaml $webhooks | nindent 2 }}
{{- end }}
{{- end }}
