# Beside values.yaml, this lets a kustomization's remote bases use the password or token of the app's
# repository. It is a file of its own because Helm replaces lists, and many installs set these two.
repoServer:
  env:
    - {name: ARGOCD_ASK_PASS_SOCK, value: /var/run/askpass/socket}
  volumeMounts:
    - {name: standdown-askpass, mountPath: /var/run/askpass}
