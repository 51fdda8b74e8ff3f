# The guard for the namespaces labelled stage=early, and there for two teams' Deployments.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../deploy/guard-protect
patches:
  # These flags are the scope.
  - target: {kind: Deployment, name: standdown}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --namespace-selector=stage=early}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--selector=team in (shop, search)"}
  # This spares the API server from calling the guard for other namespaces. The probes' webhooks stay as they are.
  - path: webhooks.yaml
