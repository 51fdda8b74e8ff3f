apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
spec:
  replicas: 5
  workloadRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    # This is what asks for the Deployment to be at 0.
    scaleDown: progressively
  strategy:
    canary:
      steps:
        - setWeight: 20
        - pause: {duration: 10s}
