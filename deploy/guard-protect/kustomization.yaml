# The guard in the mode protect: it keeps pods serving on the way in and back, and drains nothing.
# A namespace's label standdown/mode overrides that.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../guard
patches:
  - target: {kind: Deployment, name: standdown}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --mode=protect}
