package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
)

func awaitSyncMessage(s *scene.Scene, app *bed.App, text string) {
	s.T.Helper()
	s.Await(func() error {
		status, err := app.Status(s.Ctx)
		if op := status.OperationState; err == nil && (op.Phase != "Running" || !strings.Contains(op.Message, text)) {
			err = fmt.Errorf("want a running sync that says %q, got %+v", text, op)
		}
		return err
	})
}

func TestPluginRecoveryFromAHookWhoseImageCannotStart(t *testing.T) {
	s := scene.New(t)
	app := s.RunningApp(bed.AppSettings{Source: bed.Plugin("hook-image=registry.example.com/standdown:" + bed.BrokenTag), Automated: true})
	metered := s.Meter(s.NS)
	ended := s.StartSync(app, bed.Services(), five.YAML(), progressive.YAML())
	awaitSyncMessage(s, app, "hook batch/Job/standdown-")
	s.Must(app.Terminate(s.Ctx))
	ended("Failed")

	s.Expect(s.Standdown("claim", web), 0, "claimed the count of 5")
	s.Must(app.Configure(s.Ctx, bed.AppSettings{Source: bed.Plugin("hooks=never"), Automated: true}))
	s.AwaitPods(0, 5)
	s.Must(app.AwaitGreen(s.Ctx))
	s.ExpectReady(metered(), 5)
}

func TestPluginRecoveryFromAQuotaThatTheSurplusHasFilled(t *testing.T) {
	quota := func(pods int) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: %d}}}\n", pods)
	}
	besideNative(t, func(s *scene.Scene, source string) {
		s.DoubledPair(bed.Canary)
		s.Apply(quota(10))
		s.Kubectl("", "wait", "resourcequota/pods", "--for=jsonpath={.status.used.pods}=10", "--timeout=2m")
		app, metered := s.NewApp(bed.AppSettings{Source: source}), s.Meter(s.NS)

		ended := s.StartSync(app, bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), progressive.YAML(), quota(11))
		if source != bed.Native {
			awaitSyncMessage(s, app, "hook batch/Job/standdown-")
			s.Await(func() error {
				if events := s.Kubectl("", "get", "events", "--field-selector=involvedObject.kind=Job"); !strings.Contains(events, "exceeded quota") {
					return fmt.Errorf("the hook's pod has not been refused:\n%s", events)
				}
				return nil
			})
			s.Expect(s.Standdown("drain", web), 0, "scaled from 5 to 0")
		}
		ended("Succeeded")
		s.Contains(s.Kubectl("", "get", "resourcequota/pods", "--output=jsonpath={.spec.hard.pods}"), "11")
		s.ExpectReady(metered(), 5)
	})
}

func TestPluginRecoveryFromARemovalThatWaitsForAnUnhealthyObject(t *testing.T) {
	s := scene.New(t)
	app := installedApp(s, bed.AppSettings{Source: bed.Plugin()}, progressive)
	s.Ship(app, "2", five, progressive)
	metered, rest := s.Meter(s.NS), bed.Deployment{Replicas: 5, Tag: "2"}.YAML()+ingressWithNoAddress
	ended := s.StartSync(app, rest)
	s.AwaitPods(5, 5)
	awaitSyncMessage(s, app, "Ingress/web")

	s.Must(app.Terminate(s.Ctx))
	ended("Failed")
	s.Kubectl("", "delete", "rollout", web)
	s.StartSync(app, rest)("Succeeded")
	s.AwaitPods(5, 0)
	s.ExpectReady(metered(), 5)
}
