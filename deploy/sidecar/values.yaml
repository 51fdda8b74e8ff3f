# The same sidecar, as values for the community's argo-cd chart. Helm replaces lists: if your own
# values set any of these three, copy the entries into them.
# For remote bases that need a password or token, add values-git-password.yaml.
standdown:
  # The one place that names the image, for the init container and the hooks.
  image: ""

repoServer:
  initContainers:
    - name: standdown-install
      image: '{{ required "set standdown.image" .Values.standdown.image }}'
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
  extraContainers:
    - name: standdown
      # The repo server's own image.
      image: >-
        {{ coalesce .Values.repoServer.image.repository .Values.global.image.repository
        }}:{{ coalesce .Values.repoServer.image.tag .Values.global.image.tag .Chart.AppVersion }}
      command: [/var/run/argocd/argocd-cmp-server]
      env:
        - name: STANDDOWN_HOOK_IMAGE
          value: "{{ .Values.standdown.image }}"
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
  volumes:
    - {name: standdown, emptyDir: {}}
    - {name: standdown-tmp, emptyDir: {}}
    - {name: standdown-askpass, emptyDir: {}}
