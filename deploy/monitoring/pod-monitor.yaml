apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: standdown
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: standdown
  podMetricsEndpoints:
    - port: metrics
      # Keeps the label "namespace" as the pair's, not the controller's.
      honorLabels: true
