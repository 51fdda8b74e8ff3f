# There is no caBundle here: the guard writes it, and a placeholder would be applied over it.
# An error in a matchCondition skips the webhook in silence, so each allows for absent fields.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: standdown-guard
  labels:
    app.kubernetes.io/name: standdown
  annotations:
    # AKS would rewrite the namespaceSelector, and a GitOps tool would change it back.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: deployments.guard.standdown
    clientConfig:
      service: {namespace: standdown, name: standdown-guard, path: /deployments, port: 443}
    rules:
      - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}
    matchConditions:
      - name: the-count-changes-or-the-managed-label-goes
        expression: >-
          object.spec.?replicas.orValue(1) != oldObject.spec.?replicas.orValue(1) ||
          oldObject.metadata.?labels[?'standdown/managed'].orValue('') == 'true' &&
          object.metadata.?labels[?'standdown/managed'].orValue('') != 'true'
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
    admissionReviewVersions: [v1]
  # Only the probe matches this one: a dry run that shows whether the API server reaches the guard.
  - name: probe.guard.standdown
    clientConfig:
      service: {namespace: standdown, name: standdown-guard, path: /probe/deployments, port: 443}
    rules:
      - {operations: [CREATE], apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}
    objectSelector:
      matchLabels:
        standdown/probe: standdown-guard
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 3
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: standdown-guard
  labels:
    app.kubernetes.io/name: standdown
  annotations:
    # AKS would rewrite the namespaceSelector, and a GitOps tool would change it back.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: replicasets.guard.standdown
    clientConfig:
      service: {namespace: standdown, name: standdown-guard, path: /replicasets, port: 443}
    rules:
      - {operations: [DELETE], apiGroups: [apps], apiVersions: [v1], resources: [replicasets], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}
    matchConditions:
      - name: it-has-pods
        expression: oldObject.spec.?replicas.orValue(1) > 0
      - name: a-rollout-controls-it
        expression: >-
          oldObject.metadata.?ownerReferences.orValue([]).exists(o,
          o.?controller.orValue(false) && o.kind == 'Rollout' && o.apiVersion.startsWith('argoproj.io/'))
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
  # Only the probe matches this one: a dry run that shows whether the API server reaches the guard.
  - name: probe.guard.standdown
    clientConfig:
      service: {namespace: standdown, name: standdown-guard, path: /probe/replicasets, port: 443}
    rules:
      - {operations: [CREATE], apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}
    objectSelector:
      matchLabels:
        standdown/probe: standdown-guard
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
