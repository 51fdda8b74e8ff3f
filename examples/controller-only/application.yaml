# No plugin and no hooks: the controller in deploy/controller drains the Deployment.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-controller-only
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: HEAD
    path: examples/controller-only/manifests
  destination:
    server: https://kubernetes.default.svc
    namespace: web-controller-only
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
