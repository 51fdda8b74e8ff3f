# The rule in argocd-cm.yaml, as values for the community's argo-cd chart.
configs:
  cm:
    resource.customizations.ignoreDifferences.apps_Deployment: |
      managedFieldsManagers:
        - standdown
        - rollouts-controller
      jqPathExpressions:
        - select(.metadata.labels["standdown/mode"] == "mark") | .spec.replicas
