# Git declares a count, and this ignore rule keeps each sync from writing it.
# Take out the rule or the sync option, and the check fails.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: web-check-in-ci
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - list:
        elements:
          - environment: staging
          - environment: production
  template:
    metadata:
      name: check-in-ci-{{ .environment }}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/standdown.git
        targetRevision: HEAD
        path: examples/check-in-ci/web
      destination:
        server: https://kubernetes.default.svc
        namespace: check-in-ci-{{ .environment }}
      ignoreDifferences:
        - group: apps
          kind: Deployment
          name: web
          jsonPointers: [/spec/replicas]
      syncPolicy:
        automated:
          prune: true
        syncOptions:
          - CreateNamespace=true
          - RespectIgnoreDifferences=true
