# The guard in the mode enforce, for every namespace but kube-system and kube-node-lease.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: standdown
resources:
  - ../controller/cluster
  - rbac.yaml
  - service.yaml
  - webhooks.yaml
configurations:
  - name-references.yaml
patches:
  - path: deployment.yaml
