apiVersion: v1
kind: Service
metadata:
  name: standdown-guard
  # Kustomize moves the webhooks' references with the Service only if it starts in the namespace that they name.
  namespace: standdown
  labels:
    app.kubernetes.io/name: standdown
spec:
  selector:
    app.kubernetes.io/name: standdown
  ports:
    - {name: https, port: 443, targetPort: guard}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: standdown-guard
spec:
  maxUnavailable: 1
  # A broken guard must not stop a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: standdown
