apiVersion: apps/v1
kind: Deployment
metadata:
  name: standdown
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: standdown
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: controller
          # A private GKE cluster lets its API server reach only the ports 443 and 10250.
          # To use another, change it here and in the port below.
          args: [controller, --leader-elect, --guard, --guard-name=standdown-guard, "--guard-bind-address=:10250"]
          ports:
            - {name: guard, containerPort: 10250}
          lifecycle:
            # A pod that is told to stop keeps answering until the Service has dropped it.
            preStop:
              sleep: {seconds: 10}
