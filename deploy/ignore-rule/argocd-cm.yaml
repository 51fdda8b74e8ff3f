# Keeps an app Synced while git declares a count and its Deployment is drained.
# If argocd-cm has this key already, add both lists to it: a patch replaces the whole value.
# Leave managedFieldsManagers out if neither the guard nor the controller runs: only they show the count to git again.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.ignoreDifferences.apps_Deployment: |
    managedFieldsManagers:
      - standdown
    jqPathExpressions:
      - select(.metadata.labels["standdown/mode"] == "mark") | .spec.replicas
