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
      - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}
    matchConditions:
      - name: it-is-not-our-own-dry-run
        expression: request.?options.?fieldManager.orValue('') != 'standdown-dry-run'
      # The controller leaves a condition on the Deployment of every pair. One that is created anew may be a pair's too,
      # and Argo Rollouts can lower one before the condition is there.
      - name: it-is-in-a-pair
        expression: >-
          request.operation == 'CREATE' ||
          oldObject.?status.?conditions.orValue([]).exists(c, c.type in ['Paired', 'Standby', 'Drained']) ||
          [object, oldObject].exists(o, o.metadata.?labels[?'standdown/managed'].orValue('') == 'true') ||
          object.spec.?replicas.orValue(1) < oldObject.spec.?replicas.orValue(1) &&
          object.metadata.?managedFields.orValue([]).exists(f, f.?manager.orValue('') == 'rollouts-controller')
      - name: it-is-about-the-count
        expression: >-
          request.operation == 'CREATE' ? object.spec.?replicas.orValue(1) > 0 :
          object.spec.?replicas.orValue(1) != oldObject.spec.?replicas.orValue(1) ||
          object.spec.?replicas.orValue(1) == 0 ||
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
        expression: oldObject.spec.?replicas.orValue(1) > 0 && oldObject.?status.?availableReplicas.orValue(0) > 0
      # A namespace that is going deletes its ReplicaSets as a collection, which has no name.
      - name: it-is-deleted-by-name
        expression: request.?name.orValue('') != ''
      - name: it-is-a-rollouts-or-was-just-handed-over
        expression: >-
          oldObject.metadata.?ownerReferences.orValue([]).exists(o,
          o.?controller.orValue(false) && o.kind == 'Rollout' && o.apiVersion.startsWith('argoproj.io/')) ||
          ['standdown/handed-over', 'standdown/kept'].all(a, a in oldObject.metadata.?annotations.orValue({}))
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
  - name: replicaset-counts.guard.standdown
    clientConfig:
      service: {namespace: standdown, name: standdown-guard, path: /replicaset-counts, port: 443}
    rules:
      - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [replicasets], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}
    matchConditions:
      - name: it-loses-pods
        expression: >-
          object.spec.?replicas.orValue(1) < oldObject.spec.?replicas.orValue(1) &&
          oldObject.?status.?availableReplicas.orValue(0) > 0
      # An owner writes its own count into these annotations, so an ordinary rolling update never matches.
      - name: it-is-kept-or-its-owner-falls-to-zero-or-one
        expression: >-
          'standdown/kept' in oldObject.metadata.?annotations.orValue({}) ||
          ['deployment.kubernetes.io/desired-replicas', 'rollout.argoproj.io/desired-replicas'].exists(a,
          object.metadata.?annotations[?a].orValue('') == '0' ||
          object.metadata.?annotations[?a].orValue('') == '1' && oldObject.metadata.?annotations[?a].orValue('') != '1')
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
  # This one only warns: a Rollout at 0 still pins the Services that it names.
  - name: rollouts.guard.standdown
    clientConfig:
      service: {namespace: standdown, name: standdown-guard, path: /rollouts, port: 443}
    rules:
      - {operations: [UPDATE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kube-node-lease]}
    matchConditions:
      - name: a-pairs-rollout-goes-to-zero
        expression: >-
          object.spec.?workloadRef.hasValue() &&
          object.spec.?replicas.orValue(1) == 0 && oldObject.spec.?replicas.orValue(1) > 0
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 3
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
