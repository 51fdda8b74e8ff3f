# Keeps the live count whenever Argo CD updates a Deployment that git labels as managed.
# This form is for Kubernetes 1.34 and 1.35, whose API server needs --feature-gates=MutatingAdmissionPolicy=true
# and --runtime-config=admissionregistration.k8s.io/v1beta1=true. From 1.36, apply ../policy-v1.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: standdown-keep-replicas
spec:
  # A policy that cannot run must never stop a sync.
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deployments]
  matchConditions:
    # An objectSelector would match the old object too, and so hold back the count in the sync that drops the label.
    - name: incoming-object-is-managed
      expression: object.metadata.?labels[?'standdown/managed'].orValue('') == 'true'
  variables:
    # Whoever changes the count owns it by the time that admission runs, even if the request names no field manager.
    - name: writers
      expression: >-
        request.options.?fieldManager.orValue('') != '' ? [string(request.options.fieldManager)] :
        object.metadata.?managedFields.orValue([])
        .filter(m, m.?fieldsV1[?'f:spec'][?'f:replicas'].hasValue()).map(m, string(m.manager))
    # An apply writes as the first, and a replace as the second, whichever account Argo CD uses or impersonates.
    - name: syncManager
      expression: variables.writers.exists(w, w in ['argocd-controller', 'argocd-application-controller'])
    # For an object that has no managedFields. The operator puts its instance's name in front of the first account.
    # Argo CD's UI shares the second, and a person who scales there writes as argocd-server.
    - name: syncAccount
      expression: >-
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:(.*argocd-application-controller|argocd-manager)$')
        && !('argocd-server' in variables.writers)
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.syncManager || variables.syncAccount ?
          [JSONPatch{op: "add", path: "/spec/replicas", value: oldObject.spec.replicas}] : []
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: standdown-keep-replicas
spec:
  policyName: standdown-keep-replicas
