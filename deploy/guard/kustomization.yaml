# The controller for every namespace, with the guard.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: standdown
resources:
  - ../controller/cluster
  - rbac.yaml
  - service.yaml
  - webhooks.yaml
patches:
  - path: deployment.yaml
