# An ordinary Application. The guard needs no change to it, and none to its manifests.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-guard
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: HEAD
    path: examples/guard/manifests
  destination:
    server: https://kubernetes.default.svc
    namespace: web-guard
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
