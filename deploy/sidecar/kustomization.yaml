# The plugin: add this component to the kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# Components run before a kustomization's own patches, so the patches are one too, ahead of the image.
components:
  - repo-server
  - ../image
