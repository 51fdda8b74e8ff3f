{{- /* There is no caBundle here: the guard or cert-manager writes it, and a placeholder would be applied over it. */ -}}
{{- if include "standdown.guarded" . }}
{{- $guard := include "standdown.guardName" . }}
{{- $excluded := .Values.guard.excludeNamespaces }}
{{- range list
  (dict "kind" "Mutating" "resource" "deployments" "operation" "UPDATE" "timeout" 3)
  (dict "kind" "Validating" "resource" "replicasets" "operation" "DELETE" "timeout" 5) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ .kind }}WebhookConfiguration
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
webhooks:
  - name: {{ .resource }}.guard.standdown
    clientConfig:
      service: {namespace: {{ quote $.Release.Namespace }}, name: {{ $guard }}, path: /{{ .resource }}, port: {{ $.Values.ports.service }}}
    rules:
      - {operations: [{{ .operation }}], apiGroups: [apps], apiVersions: [v1], resources: [{{ .resource }}], scope: Namespaced}
    {{- include "standdown.namespaceSelector" (list $.Values.guard.namespaceLabels $excluded) | nindent 4 }}
    matchConditions:
      {{- if eq .resource "deployments" }}
      - name: the-count-changes-or-the-managed-label-goes
        expression: >-
          object.spec.?replicas.orValue(1) != oldObject.spec.?replicas.orValue(1) ||
          oldObject.metadata.?labels[?'standdown/managed'].orValue('') == 'true' &&
          object.metadata.?labels[?'standdown/managed'].orValue('') != 'true'
      {{- else }}
      - name: it-has-pods
        expression: oldObject.spec.?replicas.orValue(1) > 0
      - name: a-rollout-controls-it
        expression: >-
          oldObject.metadata.?ownerReferences.orValue([]).exists(o,
          o.?controller.orValue(false) && o.kind == 'Rollout' && o.apiVersion.startsWith('argoproj.io/'))
      {{- end }}
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: {{ .timeout }}
    admissionReviewVersions: [v1]
  # Only the probe matches this one: a dry run in the guard's own namespace.
  - name: probe.guard.standdown
    clientConfig:
      service: {namespace: {{ quote $.Release.Namespace }}, name: {{ $guard }}, path: /probe/{{ .resource }}, port: {{ $.Values.ports.service }}}
    rules:
      - {operations: [CREATE], apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], scope: Namespaced}
    {{- include "standdown.namespaceSelector" (list dict (without (default list $excluded) $.Release.Namespace)) | nindent 4 }}
    objectSelector:
      matchLabels:
        standdown/probe: {{ $guard }}
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: {{ .timeout }}
    admissionReviewVersions: [v1]
{{- end }}
{{- end }}
