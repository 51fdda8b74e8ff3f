apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  # A sync asks for these pods again, and the guard holds back the count while the Rollout serves.
  replicas: 5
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
