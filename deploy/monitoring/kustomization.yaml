# For the Prometheus Operator, and for Grafana's dashboard sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: standdown
resources:
  - pod-monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: standdown-dashboard
    files: [standdown.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
