apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
  annotations:
    # If the Rollout leaves git, its pods stay until the Deployment is Healthy.
    argocd.argoproj.io/sync-options: PruneLast=true
spec:
  replicas: 3
  workloadRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    scaleDown: never
  strategy:
    canary:
      steps:
        - setWeight: 20
        - pause: {duration: 10s}
