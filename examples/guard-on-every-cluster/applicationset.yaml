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
            # Read the report of "standdown status -A", then go on to protect and enforce.
            mode: observe
      destination:
        server: "{{ .server }}"
        namespace: standdown
      # GKE Autopilot adds its own namespaces to a webhook's selector, and self-heal would take them out again and again.
      # A change of scope still arrives, because it also changes the Deployment, and a sync applies everything.
      ignoreDifferences:
        - group: admissionregistration.k8s.io
          kind: MutatingWebhookConfiguration
          jqPathExpressions: [".webhooks[]?.namespaceSelector"]
        - group: admissionregistration.k8s.io
          kind: ValidatingWebhookConfiguration
          jqPathExpressions: [".webhooks[]?.namespaceSelector"]
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
        syncOptions:
          - CreateNamespace=true
