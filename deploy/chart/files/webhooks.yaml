# Written by `make generate` from deploy/guard/webhooks.yaml. Do not edit.
MutatingWebhookConfiguration:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: standdown-guard
      namespace: standdown
      path: /deployments
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: request.?options.?fieldManager.orValue('') != 'standdown-dry-run'
    name: it-is-not-our-own-dry-run
  - expression: request.operation == 'CREATE' || oldObject.?status.?conditions.orValue([]).exists(c,
      c.type in ['Paired', 'Standby', 'Drained']) || [object, oldObject].exists(o,
      o.metadata.?labels[?'standdown/managed'].orValue('') == 'true') || object.spec.?replicas.orValue(1)
      < oldObject.spec.?replicas.orValue(1) && object.metadata.?managedFields.orValue([]).exists(f,
      f.?manager.orValue('') == 'rollouts-controller')
    name: it-is-in-a-pair
  - expression: 'request.operation == ''CREATE'' ? object.spec.?replicas.orValue(1)
      > 0 : object.spec.?replicas.orValue(1) != oldObject.spec.?replicas.orValue(1)
      || object.spec.?replicas.orValue(1) == 0 || oldObject.metadata.?labels[?''standdown/managed''].orValue('''')
      == ''true'' && object.metadata.?labels[?''standdown/managed''].orValue('''')
      != ''true'''
    name: it-is-about-the-count
  name: deployments.guard.standdown
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kube-node-lease
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - deployments
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 3
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: standdown-guard
      namespace: standdown
      path: /probe/deployments
      port: 443
  failurePolicy: Ignore
  name: probe.guard.standdown
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kube-node-lease
  objectSelector:
    matchLabels:
      standdown/probe: standdown-guard
  rules:
  - apiGroups:
    - coordination.k8s.io
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - leases
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 3
ValidatingWebhookConfiguration:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: standdown-guard
      namespace: standdown
      path: /replicasets
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: oldObject.spec.?replicas.orValue(1) > 0 && oldObject.?status.?availableReplicas.orValue(0)
      > 0
    name: it-has-pods
  - expression: request.?name.orValue('') != ''
    name: it-is-deleted-by-name
  - expression: oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)
      && o.kind == 'Rollout' && o.apiVersion.startsWith('argoproj.io/')) || ['standdown/handed-over',
      'standdown/kept'].all(a, a in oldObject.metadata.?annotations.orValue({}))
    name: it-is-a-rollouts-or-was-just-handed-over
  name: replicasets.guard.standdown
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kube-node-lease
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - DELETE
    resources:
    - replicasets
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: standdown-guard
      namespace: standdown
      path: /replicaset-counts
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: object.spec.?replicas.orValue(1) < oldObject.spec.?replicas.orValue(1)
      && oldObject.?status.?availableReplicas.orValue(0) > 0
    name: it-loses-pods
  - expression: '''standdown/kept'' in oldObject.metadata.?annotations.orValue({})
      || [''deployment.kubernetes.io/desired-replicas'', ''rollout.argoproj.io/desired-replicas''].exists(a,
      object.metadata.?annotations[?a].orValue('''') == ''0'' || object.metadata.?annotations[?a].orValue('''')
      == ''1'' && oldObject.metadata.?annotations[?a].orValue('''') != ''1'')'
    name: it-is-kept-or-its-owner-falls-to-zero-or-one
  name: replicaset-counts.guard.standdown
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kube-node-lease
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - replicasets
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: standdown-guard
      namespace: standdown
      path: /rollouts
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: object.spec.?workloadRef.hasValue() && object.spec.?replicas.orValue(1)
      == 0 && oldObject.spec.?replicas.orValue(1) > 0
    name: a-pairs-rollout-goes-to-zero
  name: rollouts.guard.standdown
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kube-node-lease
  rules:
  - apiGroups:
    - argoproj.io
    apiVersions:
    - v1alpha1
    operations:
    - UPDATE
    resources:
    - rollouts
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 3
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: standdown-guard
      namespace: standdown
      path: /probe/replicasets
      port: 443
  failurePolicy: Ignore
  name: probe.guard.standdown
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kube-node-lease
  objectSelector:
    matchLabels:
      standdown/probe: standdown-guard
  rules:
  - apiGroups:
    - coordination.k8s.io
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - leases
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 5
