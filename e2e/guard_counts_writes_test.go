package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// requireTwoReplicas gives the namespace the stock rule of Gatekeeper and Kyverno, and returns what ends it.
func requireTwoReplicas(s *scene.Scene) (exempt func()) {
	s.T.Helper()
	s.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  validations: [{expression: object.spec.replicas >= 2, message: two replicas at least}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, s.NS))
	exempt = func() {
		policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: s.NS}}
		s.Must(client.IgnoreNotFound(s.Client.Delete(context.WithoutCancel(s.Ctx), policy)))
	}
	s.T.Cleanup(exempt)
	single, err := bed.Objects(bed.Deployment{Name: "single", Replicas: 1}.YAML())
	s.Must(err)
	single[0].SetNamespace(s.NS)
	s.Await(func() error {
		if s.Client.Create(s.Ctx, single[0].DeepCopy(), client.DryRunAll) == nil {
			return fmt.Errorf("the policy %s is not in force", s.NS)
		}
		return nil
	})
	return exempt
}

func TestCountsAPolicyThatWantsTwoReplicasFailsNoSync(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		manifests   func(tag string) string
		policyFirst bool
	}{
		"the policy comes after the drain": {manifests: func(tag string) string { return scene.Pair(2, 2, tag) }},
		"the policy was there first": {policyFirst: true, manifests: func(tag string) string {
			return scene.Guarded(2, tag, pair.AnnotationDrain+"="+pair.OnSuccess).YAML() + bed.Rollout{Replicas: 2, Strategy: plainCanary.Strategy}.YAML()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			app := s.NewApp(bed.AppSettings{Source: bed.Native})
			if !c.policyFirst {
				s.Release(app, c.manifests("1"))
				s.AwaitCovered(2)
			}
			exempt := requireTwoReplicas(s)
			for _, tag := range []string{"2", "3"} {
				s.Release(app, c.manifests(tag))
				s.AwaitOnlyTag(tag)
				s.AwaitPods(2, 2)
				s.AwaitCondition(web, pair.ConditionDrainBlocked, core.PolicyRefuses)
			}
			s.Must(app.AwaitGreen(s.Ctx))
			s.Contains(s.Standdown("status").Stdout, "ValidatingAdmissionPolicy '"+s.NS+"'")

			exempt()
			s.AwaitCovered(2)
		})
	}
}

func TestCountsAnApplyThatDoesNotForceMeetsNoConflict(t *testing.T) {
	t.Parallel()
	byStanddown := bed.Rollout{Replicas: 2, Strategy: plainCanary.Strategy}
	byArgoRollouts := bed.Rollout{Replicas: 2, ScaleDown: pair.Progressively, Strategy: plainCanary.Strategy}
	for manager, rollout := range map[string]bed.Rollout{"Terraform": byArgoRollouts, "pulumi-kubernetes-1a2b": byStanddown, "pipeline": byArgoRollouts} {
		t.Run(manager, func(t *testing.T) {
			s := guardedScene(t)
			apply := func(count int, tag string, others string) {
				s.T.Helper()
				objects, err := bed.Objects(scene.Guarded(count, tag, pair.AnnotationDrain+"="+pair.OnSuccess).YAML() + others)
				s.Must(err)
				for _, o := range objects {
					o.SetNamespace(s.NS)
					s.Must(s.Client.Apply(s.Ctx, client.ApplyConfigurationFromUnstructured(o), client.FieldOwner(manager)))
				}
			}
			apply(2, "1", rollout.YAML())
			s.AwaitCovered(2)

			metered := s.Meter(s.NS)
			for _, tag := range []string{"1", "2", "3"} {
				apply(2, tag, rollout.YAML())
				s.AwaitCovered(2)
			}
			s.ExpectNoDeploymentPod(metered())

			s.Remove(metav1.DeletePropagationBackground)
			s.AwaitPods(2, 0)
			apply(3, "3", "")
			s.AwaitPods(3, 0)
		})
	}
}

func TestCountsAZeroThatAServerSideApplyDropsFallsToOneAsWithoutTheGuard(t *testing.T) {
	t.Parallel()
	asFlux := func(s *scene.Scene) scene.Deploy {
		return func(manifests ...string) {
			s.Kubectl(strings.Join(manifests, ""), "apply", "--filename=-", "--server-side", "--force-conflicts", "--field-manager=kustomize-controller")
		}
	}
	for name, tool := range map[string]scene.Tool{"Flux": asFlux, "Argo CD": scene.WithArgoCD(serverSide)} {
		t.Run(name, func(t *testing.T) {
			s := guardedScene(t)
			deploy := tool(s)
			deploy(scene.Pair(2, 2, "1"))
			s.AwaitCovered(2)

			// No release has shown yet whether the app sends live counts, so only its Application can tell that this 0 is git's.
			metered := s.Meter(s.NS)
			deploy(scene.Pair(0, 0, "1"))
			s.ExpectRetired(metered)

			s.Remove(metav1.DeletePropagationBackground)
			deploy(scene.Guarded(bed.NoCount, "1").YAML())
			s.AwaitPods(1, 0)
		})
	}
}
