apiVersion: v1
kind: Namespace
metadata:
  name: standdown
  labels:
    pod-security.kubernetes.io/enforce: restricted
