# The guard in the mode observe: it changes no workload, and reports what it would do.
# A namespace's label standdown/mode overrides that.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../guard
patches:
  - target: {kind: Deployment, name: standdown}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --mode=observe}
