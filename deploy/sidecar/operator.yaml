# The same sidecar, as a patch for the ArgoCD resource of the Argo CD operator or OpenShift GitOps.
# A patch replaces lists: if your resource sets any of these five, copy the entries into it instead.
# Put your image's name below, then run:
#   kubectl -n openshift-gitops patch argocd openshift-gitops --type=merge --patch-file deploy/sidecar/operator.yaml
# An instance that is not cluster-admin must hold the hooks' rights itself before it can grant them.
spec:
  repo:
    initContainers:
      - name: standdown-install
        # The one place that names the image, for the init container and the hooks.
        image: &image registry.example.com/standdown:v1
        args: [install-plugin, /plugin]
        resources:
          requests: {cpu: 10m, memory: 32Mi}
        securityContext: &restricted
          runAsNonRoot: true
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        volumeMounts:
          - {name: standdown, mountPath: /plugin}
    sidecarContainers:
      # The operator gives a sidecar that names no image the repo server's own.
      - name: standdown
        command: [/var/run/argocd/argocd-cmp-server]
        env:
          - {name: STANDDOWN_HOOK_IMAGE, value: *image}
        resources:
          requests: {cpu: 50m, memory: 128Mi}
        securityContext: *restricted
        volumeMounts:
          - {name: var-files, mountPath: /var/run/argocd}
          - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
          - {name: standdown, mountPath: /home/argocd/cmp-server/config/plugin.yaml, subPath: plugin.yaml, readOnly: true}
          - {name: standdown, mountPath: /usr/local/bin/standdown, subPath: standdown, readOnly: true}
          - {name: standdown-tmp, mountPath: /tmp}
          - {name: ssh-known-hosts, mountPath: /app/config/ssh, readOnly: true}
          - {name: tls-certs, mountPath: /app/config/tls, readOnly: true}
          - {name: standdown-askpass, mountPath: /var/run/askpass}
    env:
      - {name: ARGOCD_ASK_PASS_SOCK, value: /var/run/askpass/socket}
    volumeMounts:
      - {name: standdown-askpass, mountPath: /var/run/askpass}
    volumes:
      - {name: standdown, emptyDir: {}}
      - {name: standdown-tmp, emptyDir: {}}
      - {name: standdown-askpass, emptyDir: {}}
