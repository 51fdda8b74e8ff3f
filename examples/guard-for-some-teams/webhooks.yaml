apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: standdown-guard
webhooks:
  - {name: deployments.guard.standdown, namespaceSelector: {matchLabels: {stage: early}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: standdown-guard
webhooks:
  - {name: replicasets.guard.standdown, namespaceSelector: {matchLabels: {stage: early}}}
  - {name: replicaset-counts.guard.standdown, namespaceSelector: {matchLabels: {stage: early}}}
  - {name: rollouts.guard.standdown, namespaceSelector: {matchLabels: {stage: early}}}
