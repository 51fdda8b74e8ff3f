# A strategic merge would put these first, where kubectl logs and other patches expect Argo CD's own.
- op: add
  path: /spec/template/spec/initContainers/-
  value:
    name: standdown-install
    image: standdown
    args: [install-plugin, /plugin]
    resources:
      requests: {cpu: 10m, memory: 32Mi}
    securityContext:
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
    volumeMounts:
      - {name: standdown, mountPath: /plugin}
- op: add
  path: /spec/template/spec/containers/-
  value:
    name: standdown
    image: replaced-by-the-repo-servers
    command: [/var/run/argocd/argocd-cmp-server]
    env:
      - name: STANDDOWN_HOOK_IMAGE
        valueFrom:
          fieldRef:
            fieldPath: metadata.annotations['standdown/hook-image']
    # No limit, as for the repo server: what a render needs depends on the app, and on how many run at once.
    resources:
      requests: {cpu: 50m, memory: 128Mi}
    # No runAsUser: to share a socket it must be the repo server's user, which is the image's 999
    # unless the pod or OpenShift picks another for both.
    securityContext:
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
    volumeMounts:
      - {name: var-files, mountPath: /var/run/argocd}
      - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
      - {name: standdown, mountPath: /home/argocd/cmp-server/config/plugin.yaml, subPath: plugin.yaml, readOnly: true}
      - {name: standdown, mountPath: /usr/local/bin/standdown, subPath: standdown, readOnly: true}
      # Not the repo server's own /tmp, which has every repository.
      - {name: standdown-tmp, mountPath: /tmp}
      # What git needs for a kustomization's private remote bases.
      - {name: ssh-known-hosts, mountPath: /app/config/ssh, readOnly: true}
      - {name: tls-certs, mountPath: /app/config/tls, readOnly: true}
      - {name: standdown-askpass, mountPath: /var/run/askpass}
