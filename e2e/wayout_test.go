package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
)

// These are the syncs that standdown can hold up, each with the way out that the manual gives.

func (s *scene) awaitSyncMessage(app *bed.App, text string) {
	s.t.Helper()
	s.await(func() error {
		status, err := app.Status(s.ctx)
		if op := status.OperationState; err == nil && (op.Phase != "Running" || !strings.Contains(op.Message, text)) {
			err = fmt.Errorf("want a running sync that says %q, got %+v", text, op)
		}
		return err
	})
}

func TestTheWayOutOfAHookWhoseImageCannotStart(t *testing.T) {
	s := newScene(t)
	app := s.runningApp(bed.AppSettings{Source: bed.Plugin("hook-image=registry.example.com/standdown:" + bed.BrokenTag), Automated: true})
	metered := s.Meter(s.ns)
	ended := s.startSync(app, bed.Services(), five.YAML(), progressive.YAML())
	s.awaitSyncMessage(app, "hook batch/Job/standdown-")
	s.must(app.Terminate(s.ctx))
	ended("Failed")

	s.expect(s.standdown("claim", web), 0, "claimed the count of 5")
	s.must(app.Configure(s.ctx, bed.AppSettings{Source: bed.Plugin("hooks=never"), Automated: true}))
	s.awaitPods(0, 5)
	s.must(app.AwaitGreen(s.ctx))
	s.expectReady(metered(), 5)
}

func TestTheWayOutOfAQuotaThatTheSurplusHasFilled(t *testing.T) {
	quota := func(pods int) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: %d}}}\n", pods)
	}
	besideNative(t, func(s *scene, source string) {
		s.doubledPair(bed.Canary)
		s.apply(quota(10))
		s.kubectl("", "wait", "resourcequota/pods", "--for=jsonpath={.status.used.pods}=10", "--timeout=2m")
		app, metered := s.newApp(bed.AppSettings{Source: source}), s.Meter(s.ns)

		ended := s.startSync(app, bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), progressive.YAML(), quota(11))
		if source != bed.Native {
			s.awaitSyncMessage(app, "hook batch/Job/standdown-")
			s.await(func() error {
				if events := s.kubectl("", "get", "events", "--field-selector=involvedObject.kind=Job"); !strings.Contains(events, "exceeded quota") {
					return fmt.Errorf("the hook's pod has not been refused:\n%s", events)
				}
				return nil
			})
			s.expect(s.standdown("drain", web), 0, "scaled from 5 to 0")
		}
		ended("Succeeded")
		s.contains(s.kubectl("", "get", "resourcequota/pods", "--output=jsonpath={.spec.hard.pods}"), "11")
		s.expectReady(metered(), 5)
	})
}

func TestTheWayOutOfARemovalThatWaitsForAnUnhealthyObject(t *testing.T) {
	s := newScene(t)
	app := s.installedApp(bed.AppSettings{Source: bed.Plugin()}, progressive)
	s.ship(app, "2", five, progressive)
	metered, rest := s.Meter(s.ns), bed.Deployment{Replicas: 5, Tag: "2"}.YAML()+ingressWithNoAddress
	ended := s.startSync(app, rest)
	s.awaitPods(5, 5)
	s.awaitSyncMessage(app, "Ingress/web")

	s.must(app.Terminate(s.ctx))
	ended("Failed")
	s.kubectl("", "delete", "rollout", web)
	s.startSync(app, rest)("Succeeded")
	s.awaitPods(5, 0)
	s.expectReady(metered(), 5)
}
