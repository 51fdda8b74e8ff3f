# The controller for every namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: standdown
resources:
  - namespace.yaml
  - ../base
patches:
  - target: {kind: Role, name: standdown}
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: ClusterRole}
  - target: {kind: RoleBinding, name: standdown}
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: ClusterRoleBinding}
      - {op: replace, path: /roleRef/kind, value: ClusterRole}
