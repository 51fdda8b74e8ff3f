# Plain YAML. The plugin's name is all that differs from a native Application.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-directory
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: HEAD
    path: examples/directory/manifests
    plugin:
      name: standdown
  destination:
    server: https://kubernetes.default.svc
    namespace: web-directory
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
