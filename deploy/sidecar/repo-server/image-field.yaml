# Makes `images`, here and in every kustomization above, reach the hooks' image as well.
images:
  - kind: Deployment
    path: spec/template/metadata/annotations/standdown\/hook-image
