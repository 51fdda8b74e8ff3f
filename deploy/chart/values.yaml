# The image that "make image" pushed to your registry. A digest takes the place of the tag.
image:
  repository: registry.example.com/standdown
  tag: v1
  digest: ""
  pullPolicy: ""
imagePullSecrets: []

# "cluster" covers every namespace. "namespace" covers only the release's own, needs no
# cluster-wide right, and has no guard, since webhooks belong to the whole cluster.
scope: cluster

guard:
  enabled: true
  # How long a deleted Rollout's pods are kept for a Deployment that does not turn ready. Empty means 5m.
  giveUpAfter: ""
  # The guard is called only for namespaces that have these labels, and are not excluded.
  # The controller still drains in the others.
  namespaceLabels: {}
  excludeNamespaces: [kube-system, kube-node-lease]
  # Have cert-manager issue the certificate. The guard then has no right to its webhook configurations.
  certManager: false

replicas: 2
# More arguments for "standdown controller", such as --dry-run or --selector=team=shop.
extraArgs: []

# For an API server that cannot reach pods, as on EKS with an overlay network. The guard,
# metrics and probes ports must then be free on the nodes, where the kubelet has 10250.
hostNetwork: false
ports:
  # A private GKE cluster lets its API server reach only 443 and 10250.
  guard: 10250
  metrics: 8080
  probes: 8081
  service: 443

resources:
  requests: {cpu: 20m, memory: 128Mi}
  limits: {memory: 256Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}

# A PodMonitor and alerts for the Prometheus Operator, and a dashboard for Grafana's sidecar.
monitoring:
  enabled: false
  # The labels by which your Prometheus selects PodMonitors and PrometheusRules.
  labels: {}

networkPolicy:
  enabled: false
  # Who may reach each port, as a NetworkPolicy's "from". Empty means anybody.
  guardFrom: []
  metricsFrom: []
  # The pods may reach only DNS, and these ports, where the API server listens.
  apiServerPorts: [443, 6443]
