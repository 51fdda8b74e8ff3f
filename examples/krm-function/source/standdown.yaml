apiVersion: standdown/v1alpha1
kind: Standdown
metadata:
  name: standdown
  annotations:
    # To run the image instead of the binary on the PATH, write
    # container: {image: registry.example.com/standdown:v1}
    config.kubernetes.io/function: |
      exec:
        path: standdown
spec:
  hook-image: registry.example.com/standdown:v1
