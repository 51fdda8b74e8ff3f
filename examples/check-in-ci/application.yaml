# A native Application. No plugin takes a count out for it, so workflow.yaml keeps one from getting in.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-check-in-ci
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: HEAD
    path: examples/controller-only/manifests
  destination:
    server: https://kubernetes.default.svc
    namespace: web-check-in-ci
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
