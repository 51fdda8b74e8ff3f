# The Deployment keeps its count in the manifest, and a PostSync hook drains it after each sync.
# Before 3.6, Argo CD also needs the rule in deploy/ignore-rule.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-mark
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/standdown.git
    targetRevision: HEAD
    path: examples/directory/manifests
    plugin:
      name: standdown
      parameters:
        - name: mode
          string: mark
        # PostSync delays the next commit until the whole app is Healthy. If the controller runs,
        # it can do the draining instead:
        # - name: hooks
        #   string: presync
  destination:
    server: https://kubernetes.default.svc
    namespace: web-mark
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
      # Without this, each release writes the count back, and the pods run twice until PostSync.
      - RespectIgnoreDifferences=true
