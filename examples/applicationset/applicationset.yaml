# One Application for each environment, all through the plugin.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: web
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - {environment: staging, folder: base, tag: "1.29"}
          - {environment: production, folder: production, tag: "1.28"}
  template:
    metadata:
      name: web-{{ .environment }}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/standdown.git
        targetRevision: HEAD
        path: examples/kustomize/{{ .folder }}
        plugin:
          name: standdown
          parameters:
            - name: kustomize-images
              array: ["nginx:{{ .tag }}"]
      destination:
        server: https://kubernetes.default.svc
        namespace: web-{{ .environment }}
      syncPolicy:
        automated:
          prune: true
        syncOptions:
          - CreateNamespace=true
