# Generated from the table in internal/render/option.
# There is no discover rule, which would take over native Applications, and no version, which
# would become part of the plugin's name.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: standdown
spec:
  generate:
    command: [standdown, generate]
  # For remote bases, as native Kustomize gets them. No parameter can expand these variables.
  provideGitCreds: true
  parameters:
    static:
      - name: mode
        title: mode
        tooltip: "strip removes a managed Deployment's replicas; mark keeps them and adds a label for an ignore rule (strip, mark)"
        string: "strip"
      - name: take-over
        title: take-over
        tooltip: "turn scaleDown into never, so that standdown's controller alone drains"
        itemType: boolean
        string: "false"
      - name: strict
        title: strict
        tooltip: "fail the render on a warning"
        itemType: boolean
        string: "false"
      - name: namespace
        title: namespace
        tooltip: "namespace of the objects that name none; in the plugin, the destination's by default"
      - name: hooks
        title: hooks
        tooltip: "which hooks to add; auto adds PostSync only where nothing else would drain, or the app has one already (auto, always, presync, never)"
        string: "auto"
      - name: hook-image
        title: hook-image
        tooltip: "standdown's image, for the hook Jobs; without it there are no hooks"
      - name: hook-timeout
        title: hook-timeout
        tooltip: "how long PostSync waits for a drain before it lets the sync end"
        string: "2m"
      - name: hook-pod-template
        title: hook-pod-template
        tooltip: "strategic merge patch, in YAML, for the hooks' pod template, whose container is called standdown"
      - name: helm
        title: helm
        tooltip: "the YAML of an Application's spec.source.helm, such as valueFiles: [eu.yaml]"
      - name: helm-release-name
        title: helm-release-name
        tooltip: "name of the Helm release; in the plugin, the Application's by default"
      - name: helm-value-files
        title: helm-value-files
        tooltip: "value files, from the chart's directory or, after a leading /, the repository's root"
        collectionType: array
      - name: helm-values
        title: helm-values
        tooltip: "values in YAML, which override the value files"
      - name: helm-parameters
        title: helm-parameters
        tooltip: "single values as for helm --set, which override all others"
        collectionType: map
      - name: helm-skip-crds
        title: helm-skip-crds
        tooltip: "leave out the chart's crds directory"
        itemType: boolean
        string: "false"
      - name: kustomize
        title: kustomize
        tooltip: "the YAML of an Application's spec.source.kustomize, such as namePrefix: eu-"
      - name: kustomize-images
        title: kustomize-images
        tooltip: "image overrides as for kustomize edit set image"
        collectionType: array
      - name: kustomize-components
        title: kustomize-components
        tooltip: "components to add, from the kustomization's directory"
        collectionType: array
      - name: kustomize-enable-helm
        title: kustomize-enable-helm
        tooltip: "inflate the kustomization's helmCharts"
        itemType: boolean
        string: "false"
      - name: kustomize-build-options
        title: kustomize-build-options
        tooltip: "flags for kustomize build, as in Argo CD's kustomize.buildOptions: --enable-helm, --load-restrictor, --reorder, --enable-managedby-label, --helm-kube-version and --helm-api-versions"
      - name: directory
        title: directory
        tooltip: "the YAML of an Application's spec.source.directory, such as recurse: true"
      - name: directory-recurse
        title: directory-recurse
        tooltip: "read subdirectories too"
        itemType: boolean
        string: "false"
      - name: directory-include
        title: directory-include
        tooltip: "read only the files whose relative path matches this glob"
      - name: directory-exclude
        title: directory-exclude
        tooltip: "skip the files whose relative path matches this glob"
