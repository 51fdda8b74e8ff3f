apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  # The Rollout runs the pods, so the count that matters is its own.
  - target: {kind: Rollout, name: web}
    patch: |
      - {op: replace, path: /spec/replicas, value: 4}
