# What both installs share. Use ../cluster or ../namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - lease-rbac.yaml
  - rbac.yaml
components:
  - ../../image
