# A chart. What was under source.helm becomes the plugin's parameters.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-helm
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: HEAD
    path: examples/helm/chart
    plugin:
      name: standdown
      parameters:
        - name: helm-release-name
          string: web
        - name: helm-value-files
          array: [values-production.yaml]
        - name: helm-parameters
          map:
            tag: "1.29"
  destination:
    server: https://kubernetes.default.svc
    namespace: web-helm
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
