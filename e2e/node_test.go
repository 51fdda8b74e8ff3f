//go:build node

package e2e

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
)

const chartGuardValues = `
image: {repository: %[1]s, tag: %[2]s}
guard: {namespaceLabels: {kubernetes.io/metadata.name: %[3]s}}
extraArgs: [--namespace=%[3]s, --guard-namespace=%[4]s, --leader-election-namespace=%[4]s]
`

// chartGuard is the chart's guard, with its two replicas, for one scene's namespace.
type chartGuard struct {
	*bed.Guard
	scene *scene.Scene
}

func installChartGuard(s *scene.Scene) chartGuard {
	s.T.Helper()
	g := chartGuard{Guard: &bed.Guard{Home: s.NS + "-home"}, scene: s}
	g.helm("v1")
	var deployments appsv1.DeploymentList
	s.Must(s.Client.List(s.Ctx, &deployments, client.InNamespace(g.Home)))
	d := &deployments.Items[0]
	s.ExpectSame("the replicas", *d.Spec.Replicas, int32(2))
	var err error
	g.Guard, err = s.GuardInPods(s.Ctx, d, d.Name+"-guard")
	s.LogOnFailure(g.Guard)
	s.Must(err)
	return g
}

// helm installs or upgrades the chart, and does not wait for its pods.
func (g chartGuard) helm(tag string) {
	g.scene.T.Helper()
	values := fmt.Sprintf(chartGuardValues, bed.ImageRepository, tag, g.scene.NS, g.Home)
	g.scene.RunTool(tools.Helm3, values, "upgrade", g.scene.NS, "../deploy/chart", "--install", "--create-namespace", "--namespace="+g.Home, "--values=-")
}

func (g chartGuard) pods() []corev1.Pod {
	g.scene.T.Helper()
	var pods corev1.PodList
	g.scene.Must(g.scene.Client.List(g.scene.Ctx, &pods, client.InNamespace(g.Home)))
	return pods.Items
}

func (g chartGuard) runsOnly(tag string) bool {
	pods := g.pods()
	return len(pods) == 2 && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return bed.Tag(&pod) != tag || !bed.Serving(&pod) })
}

func (g chartGuard) leader() *corev1.Pod {
	g.scene.T.Helper()
	var leases coordinationv1.LeaseList
	g.scene.Must(g.scene.Client.List(g.scene.Ctx, &leases, client.InNamespace(g.Home)))
	name, _, _ := strings.Cut(*leases.Items[0].Spec.HolderIdentity, "_")
	pod := &corev1.Pod{}
	g.scene.Must(g.scene.Client.Get(g.scene.Ctx, client.ObjectKey{Namespace: g.Home, Name: name}, pod))
	return pod
}

// awaitOnlyLiveReplicas waits until so many connections in a row succeed that the Service cannot lead to a dead pod.
func (g chartGuard) awaitOnlyLiveReplicas() {
	g.scene.T.Helper()
	var service corev1.Service
	g.scene.Must(g.scene.Client.Get(g.scene.Ctx, client.ObjectKey{Namespace: g.Home, Name: g.Name}, &service))
	dialer := net.Dialer{Timeout: time.Second}
	g.scene.Await(func() error {
		for range 30 {
			connection, err := dialer.DialContext(g.scene.Ctx, "tcp", net.JoinHostPort(service.Spec.ClusterIP, "443"))
			if err != nil {
				return err
			}
			g.scene.Must(connection.Close())
		}
		return nil
	})
}

func TestNodeLosesNoRequestInAMigrationAReleaseAndARemoval(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]func(*scene.Scene) bed.Deployment{
		"kustomization": func(s *scene.Scene) bed.Deployment {
			s.Guard()
			return scene.Guarded(5, "1")
		},
		"chart": func(s *scene.Scene) bed.Deployment {
			installChartGuard(s)
			return five
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			d := install(s)
			app := s.RunningApp(bed.AppSettings{Source: bed.Native})
			traffic, metered := s.StartTraffic(), s.Meter(s.NS)

			s.TakeOver(app, d, progressive)
			s.AwaitDrained()
			traffic.ExpectNoFailure()

			s.ExpectNoDeploymentPod(s.Ship(app, "2", d, progressive))
			s.AwaitDrained()
			traffic.AwaitAnswerFrom("2")
			traffic.ExpectNoFailure()

			d.Tag = "2"
			s.Release(app, bed.Services(), d.YAML())
			s.AwaitPods(5, 0)
			traffic.ExpectNoFailure()
			s.ExpectSame("the most pods of the Deployment", metered().MostDeploymentPods(), 5)
			t.Log(traffic.Answers())
		})
	}
}

func TestNodeLosesNoRequestInAReleaseWhileTheGuardIsUpgraded(t *testing.T) {
	s := scene.New(t)
	g := installChartGuard(s)
	app := s.DrainedApp(bed.AppSettings{Source: bed.Native}, five, progressive, 1)
	traffic, metered := s.StartTraffic(), s.Meter(s.NS)

	g.helm("v2")
	// Each sync writes git's count again, so the guard is asked at every stage of its upgrade.
	for syncs := 0; syncs == 0 || !g.runsOnly("v2"); syncs++ {
		s.Release(app, bed.Services(), bed.Deployment{Replicas: 5, Tag: "2"}.YAML(), progressive.YAML())
	}
	s.AwaitDrained()

	traffic.AwaitAnswerFrom("2")
	traffic.ExpectNoFailure()
	s.ExpectNoDeploymentPod(metered())
	t.Log(traffic.Answers())
}

func TestNodeLosesNoRequestInAReleaseWhileAReplicaIsKilled(t *testing.T) {
	s := scene.New(t)
	g := installChartGuard(s)
	app := s.DrainedApp(bed.AppSettings{Source: bed.Native}, five, progressive, 1)
	traffic, metered := s.StartTraffic(), s.Meter(s.NS)

	// A mistyped image keeps the kubelet from starting it again during the release.
	leader := g.leader()
	s.Must(s.Client.Patch(s.Ctx, leader.DeepCopy(), client.RawPatch("application/json-patch+json",
		[]byte(`[{"op": "replace", "path": "/spec/containers/0/image", "value": "`+bed.ImageRepository+`:missing"}]`))))
	s.Must(s.SignalPod(s.Ctx, leader, syscall.SIGKILL))
	// Until the Service has dropped it, a call to the dead replica fails open.
	killed := time.Now()
	g.awaitOnlyLiveReplicas()
	t.Logf("the Service led to the dead replica for %s", time.Since(killed).Round(100*time.Millisecond))

	s.Ship(app, "2", five, progressive)
	s.AwaitDrained()

	traffic.AwaitAnswerFrom("2")
	traffic.ExpectNoFailure()
	s.ExpectNoDeploymentPod(metered())
	if ready := s.Timeline(g.Home).Last().Ready; ready != 1 {
		t.Fatalf("want the release to have met one replica, got %d", ready)
	}
	t.Log(traffic.Answers())
}

func TestNodeTakesAReplicaThatHangsOutOfTheService(t *testing.T) {
	s := scene.New(t)
	g := installChartGuard(s)
	s.Await(func() error {
		if !g.runsOnly("v1") {
			return errors.New("both replicas are not ready yet")
		}
		return nil
	})
	hung := &g.pods()[0]

	s.Must(s.SignalPod(s.Ctx, hung, syscall.SIGSTOP))

	s.Await(func() error {
		var endpoints discoveryv1.EndpointSliceList
		s.Must(s.Client.List(s.Ctx, &endpoints, client.InNamespace(g.Home), client.MatchingLabels{discoveryv1.LabelServiceName: g.Name}))
		var ready []string
		for _, slice := range endpoints.Items {
			for _, e := range slice.Endpoints {
				if *e.Conditions.Ready {
					ready = append(ready, e.TargetRef.Name)
				}
			}
		}
		if len(ready) != 1 || ready[0] == hung.Name {
			return fmt.Errorf("%s hangs, and the Service leads to %v", hung.Name, ready)
		}
		return nil
	})
}
