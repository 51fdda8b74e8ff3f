# The controller alone, for every namespace but kube-system and kube-node-lease.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: standdown
resources:
  - namespace.yaml
  - ../base
patches:
  - target: {kind: Deployment, name: standdown}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--exclude-namespaces=kube-system,kube-node-lease"}
  - target: {kind: Role, name: standdown}
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: ClusterRole}
  - target: {kind: RoleBinding, name: standdown}
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: ClusterRoleBinding}
      - {op: replace, path: /roleRef/kind, value: ClusterRole}
