# kustomize build --enable-alpha-plugins --enable-exec examples/krm-function/source
# Give both flags: with only the first, Kustomize skips the function and says nothing.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../kustomize/base
# Keep the function in the outermost kustomization, so that nothing renames what its hooks name.
transformers:
  - standdown.yaml
