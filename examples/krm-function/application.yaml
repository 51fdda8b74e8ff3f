# CI builds the folder source and commits the output to the branch rendered. Argo CD reads that as
# plain YAML, so it needs neither the sidecar nor permission to run a repository's programs.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-krm-function
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: rendered
    path: .
  destination:
    server: https://kubernetes.default.svc
    namespace: web-krm-function
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
