apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
  - image-field.yaml
patches:
  - path: pod.yaml
  - path: containers.yaml
    target: {kind: Deployment, name: argocd-repo-server}
replacements:
  # The sidecar runs the repo server's own image, so apps keep the Helm and git that they have.
  - source:
      kind: Deployment
      name: argocd-repo-server
      fieldPath: spec.template.spec.containers.[name=argocd-repo-server].image
    targets:
      - select: {kind: Deployment, name: argocd-repo-server}
        fieldPaths: ["spec.template.spec.containers.[name=standdown].image"]
