# The rule in argocd-cm.yaml, as values for the community's argo-cd chart.
configs:
  cm:
    resource.customizations.ignoreDifferences.apps_Deployment: |
      managedFieldsManagers:
        - standdown
      jqPathExpressions:
        - select(.metadata.labels["standdown/mode"] == "mark") | .spec.replicas
