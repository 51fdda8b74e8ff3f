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
          args:
            - controller
            - --leader-elect
            # The namespaceSelectors in webhooks.yaml list these too.
            - --exclude-namespaces=kube-system,kube-node-lease
            - --guard
            # The name stands alone, so that Kustomize can give it a prefix or a suffix.
            - --guard-name
            - standdown-guard
            # A private GKE cluster lets its API server reach only the ports 443 and 10250.
            # To use another, change it here and in the port below.
            - --guard-bind-address=:10250
          ports:
            - {name: guard, containerPort: 10250}
          # It goes through the webhooks' own port, so a replica that hangs leaves the Service.
          readinessProbe:
            httpGet: {path: /readyz, port: guard, scheme: HTTPS}
            periodSeconds: 3
            timeoutSeconds: 3
          lifecycle:
            # A pod that is told to stop keeps answering until the Service has dropped it.
            preStop:
              sleep: {seconds: 10}
