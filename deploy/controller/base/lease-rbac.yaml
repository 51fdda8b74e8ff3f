apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: standdown-lease
rules:
  # Not limited by name: with --selector, the lease's name has a hash of the selector in it.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: standdown-lease
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: standdown-lease}
subjects:
  - {kind: ServiceAccount, name: standdown}
