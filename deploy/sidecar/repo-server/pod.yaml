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
      volumes:
        - {name: standdown, emptyDir: {}}
        - {name: standdown-tmp, emptyDir: {}}
