# The image that you pushed to your registry.
image:
  repository: registry.example.com/standdown
  # Empty means the chart's appVersion.
  tag: ""
  # If set, it takes the place of the tag.
  digest: ""
  pullPolicy: ""
imagePullSecrets: []

# "cluster" looks after every namespace. "namespace" looks after only the one that you install into,
# needs no cluster-wide right, and has no guard, since webhooks belong to the whole cluster.
scope: cluster

# Only the Deployments that match this label selector are in scope, as in "team in (shop, search)".
deploymentSelector: ""

# "observe" only reports. "protect" also keeps pods serving on the way in and back, which needs the guard.
# "enforce" also drains Deployments, and restores them when their Rollouts go.
# A namespace's label standdown/mode overrides this, except with "scope: namespace".
mode: enforce
# The time in which two writes count as one sync's. Raise it if your syncs take longer between a
# Deployment and its Rollout. Empty means 5s.
grace: ""
# How long a person's "kubectl scale" of a drained Deployment stands. Empty means 30m.
scaleStandsFor: ""

guard:
  # If false, the controller runs alone: it drains after a sync has scaled up, and keeps no pods.
  enabled: true
  # Only the namespaces that have these labels, and are not excluded, are in scope.
  # Both values apply with "enabled: false" too, and neither does with "scope: namespace".
  namespaceLabels: {}
  excludeNamespaces: [kube-system, kube-node-lease]
  # When a manifest sets a Deployment with no Rollout to 0, keep its pods for the grace, in case a Rollout follows.
  keepUnpaired: true
  # Have cert-manager issue the certificate. The guard then has no right to its webhook configurations.
  certManager: false
  # With certManager, an issuer of yours in place of the chart's, such as {kind: ClusterIssuer, name: internal}.
  # It has to fill the Secret's ca.crt.
  issuerRef: {}
  # How many seconds the API server waits for an answer before it lets a request pass: from 5, since the
  # guard may take 4.5, to 30. If it is null, each webhook has a time-out of its own, of 3 or 5 seconds.
  timeoutSeconds: null

# Every replica serves the webhooks and restores. Only the one with the lease drains.
replicas: 2
# More flags from "standdown controller --help", such as --drain-when=serving, and more variables.
extraArgs: []
extraEnv: []

# Added to every object and to the pods.
commonLabels: {}

serviceAccount:
  # If false, the roles are bound to the account that you name.
  create: true
  name: ""
  annotations: {}

# Both are merged over settings that meet the restricted Pod Security level. No user id is set, so OpenShift can pick one.
podSecurityContext: {}
securityContext: {}

# There is one only with the guard.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
  # If set, it takes the place of maxUnavailable.
  minAvailable: null

# For an API server that cannot reach pods, as on EKS with an overlay network. The guard,
# metrics and probes ports must then be free on the nodes, where the kubelet has 10250.
hostNetwork: false
ports:
  # A private GKE cluster lets its API server reach only 443 and 10250.
  guard: 10250
  metrics: 8080
  probes: 8081
  # The port of the Service through which the API server calls the guard.
  service: 443

resources:
  requests: {cpu: 20m, memory: 128Mi}
  limits: {memory: 256Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# If this is empty, the guard's pods are spread over nodes. A constraint with no labelSelector selects standdown's pods.
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}

# A PodMonitor and alerts for the Prometheus Operator, and a dashboard for Grafana's sidecar.
monitoring:
  enabled: false
  # The labels by which your Prometheus selects PodMonitors and PrometheusRules.
  labels: {}

networkPolicy:
  enabled: false
  # With "enabled: true", who may reach each port, as a NetworkPolicy's "from". Empty means anybody.
  guardFrom: []
  metricsFrom: []
  # The pods may reach only DNS, and these ports, where the API server listens.
  apiServerPorts: [443, 6443]
