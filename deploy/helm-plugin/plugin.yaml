# Helm 4 runs a post-renderer only as a plugin. This one runs the standdown on the PATH.
apiVersion: v1
name: standdown
version: 0.1.0
type: postrenderer/v1
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: standdown
