package scene

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

// Deploy applies manifests, and removes what the call before had and this one has not. It waits for no pod.
type Deploy func(manifests ...string)

// Tool is a way to deploy, so that one story can be told with each.
type Tool func(*Scene) Deploy

// WithArgoCD syncs an app of its own. It prunes before it applies, and in the foreground unless an option says otherwise.
func WithArgoCD(syncOptions ...string) Tool {
	return func(s *Scene) Deploy {
		app := s.NewApp(bed.AppSettings{Source: bed.Native, SyncOptions: syncOptions})
		return func(manifests ...string) { s.Release(app, manifests...) }
	}
}

// WithHelm upgrades a release. Helm deletes after it applies, and in the background.
func WithHelm(helm tools.Program) Tool {
	return func(s *Scene) Deploy {
		return func(manifests ...string) {
			chart := sample.Files{"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "templates/all.yaml": strings.Join(manifests, "")}
			s.RunTool(helm, "", "upgrade", "--install", "shop", chart.Write(s.T), "--namespace="+s.NS, "--disable-openapi-validation")
		}
	}
}

// WithKubectl applies client-side, and then deletes.
func WithKubectl(policy metav1.DeletionPropagation) Tool {
	return func(s *Scene) Deploy {
		return s.pruning(policy, func(manifests ...string) {
			s.Kubectl(strings.Join(manifests, ""), "apply", "--filename=-", "--validate=false")
		})
	}
}

// WithApply applies server-side, and then deletes. It starts no program, so it costs the least.
func WithApply(policy metav1.DeletionPropagation) Tool {
	return func(s *Scene) Deploy {
		// A forced apply takes Argo Rollouts' hash out of a Service's selector. If the Rollout goes before that is
		// put back, the Service stays marked as its own, and no other Rollout can use it. So they are applied once.
		var hasServices bool
		return s.pruning(policy, func(manifests ...string) {
			all := strings.Join(manifests, "")
			hadServices := hasServices
			hasServices = strings.Contains(all, bed.Services())
			if hadServices {
				all = strings.Replace(all, bed.Services(), "", 1)
			}
			s.Apply(all)
		})
	}
}

func (s *Scene) pruning(policy metav1.DeletionPropagation, apply Deploy) Deploy {
	var before []*unstructured.Unstructured
	return func(manifests ...string) {
		s.T.Helper()
		apply(manifests...)
		now, err := bed.Objects(strings.Join(manifests, ""))
		s.Must(err)
		for _, old := range before {
			stays := slices.ContainsFunc(now, func(o *unstructured.Unstructured) bool {
				return o.GetKind() == old.GetKind() && o.GetName() == old.GetName()
			})
			if !stays {
				old.SetNamespace(s.NS)
				s.Must(s.Client.Delete(s.Ctx, old, client.PropagationPolicy(policy)))
			}
		}
		before = now
	}
}
