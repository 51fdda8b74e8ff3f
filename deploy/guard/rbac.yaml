# What the guard needs beyond the controller's rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: standdown-guard
rules:
  # To know which pods serve.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list, watch]
  # To give a removed Rollout's ReplicaSets to the Deployment, and to mark those that are kept. The status
  # subresource cannot change a pod template. Where owner references are enforced, as on OpenShift, a new
  # owner needs "delete" there, which deletes nothing, and "update" on the owner's finalizers.
  - apiGroups: [apps]
    resources: [replicasets/status]
    verbs: [patch, delete]
  - apiGroups: [apps]
    resources: [deployments/finalizers]
    verbs: [update]
  # To let an old pod go when it blocks a new one.
  - apiGroups: [apps]
    resources: [replicasets/scale]
    verbs: [patch]
  # To see that new pods find no node, and that a Service still selects only old ones.
  - apiGroups: [""]
    resources: [pods, services]
    verbs: [list]
  # To ask by a dry run whether a policy refuses the Deployment at 0. RBAC has no verb for a dry run alone.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [create, patch]
  # To tell a 0 in git from the live 0 that RespectIgnoreDifferences sends.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list]
  # To read a namespace's mode, also where the controller's own rights end at one namespace.
  # "get" is for an older version, which runs beside this one during an upgrade and needs it to keep a removed Rollout's pods.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # To write the caBundles.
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
  - {kind: ServiceAccount, name: standdown}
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
  - {kind: ServiceAccount, name: standdown}
