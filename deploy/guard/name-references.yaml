# The guard's name is that of its webhook configurations. These follow it when an overlay adds a prefix or a suffix.
nameReference:
  - kind: MutatingWebhookConfiguration
    fieldSpecs:
      - {kind: Deployment, path: spec/template/spec/containers/args}
      - {kind: ClusterRole, path: rules/resourceNames}
      - {kind: Role, path: rules/resourceNames}
      - {kind: MutatingWebhookConfiguration, path: 'webhooks/objectSelector/matchLabels/standdown\/probe'}
      - {kind: ValidatingWebhookConfiguration, path: 'webhooks/objectSelector/matchLabels/standdown\/probe'}
