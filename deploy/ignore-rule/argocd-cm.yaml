# Keeps an app Synced while its marked Deployment is at 0 and git declares a count.
# If argocd-cm has this key already, add the expression to it: a patch replaces the whole value.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.ignoreDifferences.apps_Deployment: |
    jqPathExpressions:
      - select(.metadata.labels["standdown/mode"] == "mark") | .spec.replicas
