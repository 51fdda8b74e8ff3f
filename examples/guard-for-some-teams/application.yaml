# Argo CD installs the overlay in this folder. "kubectl apply -k" does so too.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: standdown
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: HEAD
    path: examples/guard-for-some-teams
  destination:
    server: https://kubernetes.default.svc
    namespace: standdown
  syncPolicy:
    automated:
      prune: true
