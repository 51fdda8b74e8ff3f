apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    standdown/drain: progressively
spec:
  # No replicas: a count in git would come back with every sync. Before you take it out of a running
  # app, run `standdown claim web`, or that sync resets the Deployment to 1.
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: nginx:1.28
