{{- $name := include "standdown.name" . -}}
{{ include "standdown.role" (list . (eq .Values.scope "cluster" | ternary "ClusterRole" "Role") $name) }}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments/scale], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments/status], verbs: [patch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
{{ include "standdown.role" (list . "Role" (print $name "-lease")) }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
{{- if include "standdown.guarded" . }}
{{- $guard := include "standdown.guardName" . }}
{{ include "standdown.role" (list . "ClusterRole" $guard) }}
rules:
  - {apiGroups: [""], resources: [services], verbs: [list, patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  {{- if not .Values.guard.certManager }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $guard }}]
    verbs: [get, list, watch, patch]
  {{- end }}
{{ include "standdown.role" (list . "Role" $guard) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $guard }}]
    verbs: [get, list, watch{{ if not .Values.guard.certManager }}, create, patch{{ end }}]
{{- end }}
