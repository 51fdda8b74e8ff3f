# A chart. What stood under source.helm is pasted into the parameter helm.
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
        - name: helm
          string: |
            releaseName: web
            valueFiles: [values-production.yaml]
            parameters:
              - {name: tag, value: "1.29"}
  destination:
    server: https://kubernetes.default.svc
    namespace: web-helm
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
