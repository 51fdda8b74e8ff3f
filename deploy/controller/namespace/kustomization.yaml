# The controller for the one namespace that it is applied to. It needs no cluster-wide right.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: Deployment, name: standdown}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --namespace=$(NAMESPACE)
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
