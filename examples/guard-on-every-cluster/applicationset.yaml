# The guard runs where the workloads do, so this installs the chart on each cluster that Argo CD knows.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: standdown
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - clusters: {}
  template:
    metadata:
      name: standdown-{{ .nameNormalized }}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/standdown.git
        targetRevision: HEAD
        path: deploy/chart
        helm:
          releaseName: standdown
          valuesObject:
            image:
              repository: registry.example.com/standdown
              tag: v1
      destination:
        server: "{{ .server }}"
        namespace: standdown
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
        syncOptions:
          - CreateNamespace=true
