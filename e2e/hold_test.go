package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

func TestHoldScalesAndLastsThroughASyncUntilUnhold(t *testing.T) {
	s := scene.New(t)
	s.Guard()
	d := scene.Guarded(5, "1", pair.AnnotationDrain+"="+pair.OnSuccess)
	app := s.DrainedApp(bed.AppSettings{Source: bed.Native}, d, undraining, 1)

	s.Expect(s.Standdown("hold", web, "--replicas=0"), 1, "at least 1")
	s.Expect(s.Standdown("hold", "nobody"), 1, "not found")
	s.Expect(s.Standdown("hold", web, "--replicas=2", "--dry-run"), 0, "from 0 to 2 (dry run)")
	s.ExpectCount(web, 0)
	held := s.Standdown("hold", web, "--replicas=2", "--reason=incident")
	s.Expect(held, 0, "held, and scaled from 0 to 2")
	s.ExpectSame("the warnings", held.Stderr, "")
	s.Contains(s.AwaitCondition(web, pair.ConditionDrained, core.Held).Message, "incident")
	s.AwaitPods(2, 5)

	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Native, SelfHeal: true}))
	s.Expect(s.Standdown("hold", web, "--replicas=3"), 0, "has self-heal on, and will put git's count back")
	s.AwaitPods(5, 5)

	paste(s, awaitNext(s, core.Held))
	s.AwaitDrained()
	s.Expect(s.Standdown("unhold", web), 0, "it has no hold")
}

// Before each apply, Flux takes over what any manager of kubectl's owns, so that the apply removes it.
func TestHoldOutlastsAnApplierThatTakesOverFromKubectl(t *testing.T) {
	s := scene.New(t)
	manifest := bed.Deployment{}.YAML()
	s.Kubectl(manifest, "apply", "--server-side", "--field-manager=first", "--filename=-")
	s.Kubectl("", "annotate", "deployment", web, pair.AnnotationHold+"=true", "by-hand=true")
	s.Expect(s.Standdown("hold", web), 0)
	s.Kubectl("", "annotate", "deployment", web, "--field-manager=on-call", pair.AnnotationRestore+"=never")

	s.Await(func() error {
		d := s.Deployment(web)
		for i := range d.ManagedFields {
			if entry := &d.ManagedFields[i]; strings.HasPrefix(entry.Manager, "kubectl") {
				entry.Manager, entry.Operation = "kustomize-controller", metav1.ManagedFieldsOperationApply
			}
		}
		return s.Client.Update(s.Ctx, d)
	})
	s.Kubectl(manifest, "apply", "--server-side", "--force-conflicts", "--field-manager=kustomize-controller", "--filename=-")
	left := s.Deployment(web).Annotations
	s.ExpectSame("the annotations", []string{left["by-hand"], left[pair.AnnotationHold], left[pair.AnnotationRestore]}, []string{"", "true", "never"})

	s.Kubectl(bed.Deployment{Annotations: map[string]string{pair.AnnotationHold: "true"}}.YAML(), "apply", "--server-side", "--field-manager=kustomize-controller", "--filename=-")
	s.Expect(s.Standdown("unhold", web), 0, "removed the hold", "out of the manifest too")
	s.ExpectSame("the hold", s.Deployment(web).Annotations[pair.AnnotationHold], "")
}
