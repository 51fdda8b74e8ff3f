apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    metadata:
      annotations:
        # Kustomize can be taught that an annotation holds an image, but not that one variable does.
        standdown/hook-image: standdown
    spec:
      containers:
        # git gets a repository's password through this socket, whose usual place is the repo server's own /tmp.
        - name: argocd-repo-server
          env:
            - {name: ARGOCD_ASK_PASS_SOCK, value: /var/run/askpass/socket}
          volumeMounts:
            - {name: standdown-askpass, mountPath: /var/run/askpass}
      volumes:
        - {name: standdown, emptyDir: {}}
        - {name: standdown-tmp, emptyDir: {}}
        - {name: standdown-askpass, emptyDir: {}}
