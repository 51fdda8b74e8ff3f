- id: standdown-check
  name: standdown check
  description: Report what would keep a Deployment running beside its Argo Rollout
  language: golang
  entry: standdown check
  # A change to one file can break a pair that is rendered from others.
  args: [.]
  pass_filenames: false
  files: (\.(ya?ml|json|tpl|tgz)|(^|/)Kustomization)$
