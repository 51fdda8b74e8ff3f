# The admission policy for Kubernetes 1.36 and later, where it needs no flag.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../policy
patches:
  - target: {group: admissionregistration.k8s.io}
    patch: |
      - {op: replace, path: /apiVersion, value: admissionregistration.k8s.io/v1}
