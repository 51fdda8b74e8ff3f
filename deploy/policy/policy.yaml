# Keeps the live count whenever Argo CD updates a Deployment that git labels as managed.
# On Kubernetes 1.34 it needs the feature gate MutatingAdmissionPolicy and the API below turned on.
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
    # Argo CD writes to its own cluster as the first account, and to clusters added by its CLI as the second.
    - name: written-by-argo-cd
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:(argocd-application-controller|argocd-manager)$')
    # An objectSelector would match the old object too, and so hold the count in the sync that drops the label.
    - name: incoming-object-is-managed
      expression: object.metadata.?labels[?'standdown/managed'].orValue('') == 'true'
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/spec/replicas", value: oldObject.spec.replicas}]'
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: standdown-keep-replicas
spec:
  policyName: standdown-keep-replicas
