# An overlay. What stood under source.kustomize is pasted into the parameter kustomize.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-kustomize
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: HEAD
    path: examples/kustomize/production
    plugin:
      name: standdown
      parameters:
        - name: kustomize
          string: |
            images: ["nginx:1.29"]
  destination:
    server: https://kubernetes.default.svc
    namespace: web-kustomize
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
