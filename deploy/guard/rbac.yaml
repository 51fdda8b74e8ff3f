# What the guard needs beyond the controller's rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: standdown-guard
rules:
  # To point a deleted Rollout's Services at the Deployment's pods again.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, patch]
  # To hold nothing in a namespace that is being deleted.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # To keep the caBundles.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [standdown-guard]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: standdown-guard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: standdown-guard}
subjects:
  - {kind: ServiceAccount, name: standdown, namespace: standdown}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: standdown-guard
rules:
  # The guard creates its Secret by a server-side apply, so the name limits that too.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [standdown-guard]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: standdown-guard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: standdown-guard}
subjects:
  - {kind: ServiceAccount, name: standdown, namespace: standdown}
