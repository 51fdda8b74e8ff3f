# The root of a small app of apps. workflow.yaml checks it, and all that it leads to.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: check-in-ci
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: HEAD
    path: examples/check-in-ci/apps
  destination:
    server: https://kubernetes.default.svc
    namespace: argocd
  syncPolicy:
    automated:
      prune: true
