package scene

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/e2e/bed"
)

// Requests returns what the namespace's ServiceAccounts have asked of the API server.
func (s *Scene) Requests(keep func(bed.Request) bool) []bed.Request {
	s.T.Helper()
	requests, err := s.Bed.Requests(s.NS)
	s.Must(err)
	return slices.DeleteFunc(requests, func(r bed.Request) bool { return !keep(r) })
}

const refusalPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [%[2]s]}]
  validations:
    - expression: '!((%[3]s) && (request.dryRun || !("system:masters" in request.userInfo.groups)))'
      message: frozen for the sale
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

// Refuse has admission turn down the updates of "web" by ServiceAccounts, on "deployments" or on
// "deployments/scale", and returns a function that ends that.
func (s *Scene) Refuse(resource string) (lift func()) {
	s.T.Helper()
	policy := fmt.Sprintf(refusalPolicy, s.NS, resource, `request.name == "web" && !request.userInfo.username.contains(":argocd:")`)
	awaitPolicy := func(want bool) {
		s.Await(func() error {
			_, err := s.Clientset.AppsV1().Deployments(s.NS).Patch(s.Ctx, Web, types.MergePatchType, []byte(`{"spec": {"replicas": 77}}`),
				metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, strings.Split(resource, "/")[1:]...)
			if refused := err != nil && strings.Contains(err.Error(), "frozen"); refused != want {
				return fmt.Errorf("want the policy in force: %t; a dry run gave: %w", want, err)
			}
			return nil
		})
	}
	s.Apply(policy)
	awaitPolicy(true)
	return func() {
		s.Kubectl(policy, "delete", "--filename=-")
		awaitPolicy(false)
	}
}

// Account makes a ServiceAccount with these rules, and returns the flag that acts as it.
func (s *Scene) Account(rules string) string {
	s.T.Helper()
	s.Apply(fmt.Sprintf(`---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: user}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: user}, rules: %s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: user}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: user}
subjects: [{kind: ServiceAccount, name: user}]
`, strings.Replace(rules, "[", "[{apiGroups: [example.com], resources: [markers], verbs: [get]}, ", 1)))
	// The API server learns of a Role a moment after it is written.
	s.Await(func() error {
		review, err := s.Clientset.AuthorizationV1().SubjectAccessReviews().Create(s.Ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + s.NS + ":user",
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: s.NS, Group: "example.com", Resource: "markers", Verb: "get"},
		}}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			err = errors.New("the Role is not in force")
		}
		return err
	})
	kubeconfig, err := s.KubeconfigFor(s.Ctx, s.NS, "user")
	s.Must(err)
	return "--kubeconfig=" + kubeconfig
}
