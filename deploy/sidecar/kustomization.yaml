# The plugin: add this component to the kustomization that installs Argo CD, and name the image in ../image.
# From Argo CD 3.3, apply that with --server-side --force-conflicts if it was last applied in another way.
#
# An init container copies the binary into a sidecar that runs the repo server's own image, so apps keep their
# versions of Helm and git. Change that image with "images:". A patch runs after this component, and would leave
# the sidecar on the old one. Like the repo server the sidecar has no memory limit, since a render's needs vary.
#
# A git password reaches the sidecar through the socket ARGOCD_ASK_PASS_SOCK, and takes the place of a GIT_ASKPASS
# of your own, as an SSH key does of GIT_SSH_COMMAND. If another plugin shares that socket already, keep your path,
# and mount its volume in the container "standdown" too.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# Components run before a kustomization's own patches, so the patches are one too, ahead of the image.
components:
  - repo-server
  - ../image
