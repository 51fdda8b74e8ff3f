apiVersion: v1
kind: ServiceAccount
metadata:
  name: standdown
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: standdown
  labels:
    app.kubernetes.io/name: standdown
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: standdown
  template:
    metadata:
      labels:
        app.kubernetes.io/name: standdown
    spec:
      serviceAccountName: standdown
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: standdown
          args: [controller, --leader-elect]
          env:
            # The heap is mostly caches, so collecting sooner saves much memory for little work.
            - {name: GOGC, value: "40"}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
