# The one place that names the image, for the init container, the hooks and the controller.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: standdown
    newName: registry.example.com/standdown
    newTag: v1
