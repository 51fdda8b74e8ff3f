package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/preflight"
	"github.com/standdown/standdown/internal/sample"
)

// joined is a Deployment that is rendered as managed, and that no controller of the bed scales or runs pods for.
func joined(name string, replicas int) string {
	return sample.With(sample.Deployment(name, "annotations: {standdown/rollout: elsewhere}"), "replicas: 5", fmt.Sprintf("replicas: %d\n  paused: true", replicas))
}

// predictions runs preflight on manifests, and returns its predictions by name.
func predictions(s *scene.Scene, manifests string, args ...string) map[string]preflight.Prediction {
	s.T.Helper()
	r := s.Run(manifests, s.Bed.Standdown, append([]string{"preflight", "-", "--output=json", "--namespace=" + s.NS}, args...)...)
	var report struct{ Deployments []preflight.Prediction }
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil {
		s.T.Fatalf("%v: %s", err, r)
	}
	byName, code := map[string]preflight.Prediction{}, 0
	for _, p := range report.Deployments {
		if byName[p.Name] = p; p.Now != nil && p.WithoutClaim < *p.Now {
			code = 1
		}
	}
	s.Expect(r, code)
	return byName
}

// applier sends manifests to the cluster in one way.
type applier struct {
	name  string
	flags []string
	apply func(s *scene.Scene, manifests string)
}

func withKubectl(name string, flags []string, args ...string) applier {
	return applier{name, flags, func(s *scene.Scene, manifests string) { s.Kubectl(manifests, append(args, "--filename=-")...) }}
}

func withHelm(name string, helm tools.Program, args ...string) applier {
	return applier{name: name, apply: func(s *scene.Scene, manifests string) {
		path, err := helm.Path()
		s.Must(err)
		chart := sample.Files{"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "templates/all.yaml": manifests}.Write(s.T)
		s.Expect(s.Run("", path, append([]string{"upgrade", "--install", "shop", chart, "--namespace=" + s.NS}, args...)...), 0)
	}}
}

// underName leaves a release as a program does that has Helm built in, and writes under a name of its own.
func underName(manager string, helm applier) applier {
	return applier{name: helm.name, apply: func(s *scene.Scene, manifests string) {
		helm.apply(s, manifests)
		eachDeployment(s, func(d *appsv1.Deployment) {
			for i := range d.ManagedFields {
				if d.ManagedFields[i].Manager == "helm" {
					d.ManagedFields[i].Manager = manager
				}
			}
		})
	}}
}

// adopting has Helm take over what kubectl applied, which keeps its last-applied annotation.
func adopting(kubectl, helm applier) applier {
	return applier{name: helm.name, apply: func(s *scene.Scene, manifests string) {
		kubectl.apply(s, manifests)
		helm.apply(s, manifests)
	}}
}

func eachDeployment(s *scene.Scene, edit func(*appsv1.Deployment)) {
	s.T.Helper()
	var list appsv1.DeploymentList
	s.Must(s.Client.List(s.Ctx, &list, client.InNamespace(s.NS)))
	for _, listed := range list.Items {
		s.Await(func() error {
			d := s.Deployment(listed.Name)
			edit(d)
			return s.Client.Update(s.Ctx, d)
		})
	}
}

func TestPreflightPredictsWhatTheAPIServerDoes(t *testing.T) {
	t.Parallel()
	clientSide := withKubectl("client-side", []string{"--apply=client-side"}, "apply")
	serverSide := withKubectl("server-side as kubectl", []string{"--apply=server-side"}, "apply", "--server-side", "--force-conflicts")
	flux := withKubectl("server-side as flux", []string{"--field-manager=flux"}, "apply", "--server-side", "--force-conflicts", "--field-manager=flux")
	created := withKubectl("created", nil, "create")
	replaced := withKubectl("replace", []string{"--apply=replace"}, "replace")
	helm3, helm4 := withHelm("helm3", tools.Helm3), withHelm("server-side as helm", tools.Helm4)
	helm4AsInstalled, helm4ClientSide := withHelm("helm3", tools.Helm4), withHelm("helm3", tools.Helm4, "--server-side=false")
	helm4Turning := withHelm("server-side as helm", tools.Helm4, "--server-side=true")
	helm4Turning.flags = []string{"--apply=server-side"}

	for _, c := range []struct {
		first, next applier
		// plain is the count that an unclaimed Deployment of 5 ends at, which keeps this test from passing on no change.
		plain int32
	}{
		{clientSide, clientSide, 1}, {clientSide, serverSide, 1}, {clientSide, flux, 1}, {clientSide, replaced, 1},
		{serverSide, serverSide, 1}, {serverSide, clientSide, 5}, {serverSide, flux, 5}, {flux, flux, 1},
		{created, clientSide, 5}, {created, serverSide, 5}, {helm3, helm3, 1}, {helm4, helm4, 1},
		{helm3, helm4AsInstalled, 1}, {helm4ClientSide, helm4AsInstalled, 1}, {helm3, helm4Turning, 1},
		{underName("helm-controller", helm3), helm4AsInstalled, 1},
		{adopting(clientSide, withHelm("helm3", tools.Helm3, "--take-ownership")), helm4AsInstalled, 1},
	} {
		t.Run(c.first.name+" then "+c.next.name, func(t *testing.T) {
			s := scene.New(t)
			histories := map[string]func(name string){
				"plain":   func(string) {},
				"scaled":  func(name string) { s.Scale(name, "someone", 7) },
				"drained": func(name string) { s.Scale(name, "rollouts-controller", 0) },
			}
			var manifests []string
			for history := range histories {
				manifests = append(manifests, joined(history, 5), joined(history+"-claimed", 5))
			}
			c.first.apply(s, sample.Join(manifests...))
			for history, happen := range histories {
				happen(history)
				happen(history + "-claimed")
			}
			if c.next.name != replaced.name {
				manifests = append(manifests, joined("new", 5))
			}
			source := sample.Join(manifests...)
			flags := c.next.flags
			if c.first.name == c.next.name {
				flags = nil
			}

			predicted := predictions(s, source, flags...)
			s.Expect(s.Standdown("claim", "plain-claimed", "scaled-claimed", "drained-claimed"), 0)
			rendered := s.Run(source, s.Bed.Standdown, "render", "-")
			s.Expect(rendered, 0)
			c.next.apply(s, rendered.Stdout)

			if got := predicted["plain"].String(); got != c.next.name || len(predicted) != len(manifests) {
				t.Errorf("%d predictions for %s, not %d for %s", len(predicted), got, len(manifests), c.next.name)
			}
			s.ExpectCount("plain", c.plain)
			for name, p := range predicted {
				want := p.WithoutClaim
				if _, unclaimed := histories[name]; !unclaimed {
					want = p.WithClaim
				}
				if got := *s.Deployment(name).Spec.Replicas; got != want {
					t.Errorf("%s is at %d; predicted %+v", name, got, p)
				}
			}
			for name, p := range predictions(s, source, flags...) {
				if c.next.name != replaced.name && p.Advice() != "" {
					t.Errorf("%s: after the apply there should be nothing left to change, but %s", name, p.Advice())
				}
			}
		})
	}
}

func TestPreflightAdvisesAClaimAndOnlyReads(t *testing.T) {
	s := scene.New(t)
	source := joined(web, 5)
	s.Kubectl(source, "apply", "--filename=-")
	as := s.Account(anything)
	run := func(args ...string) scene.Result {
		return s.Run(source, s.Bed.Standdown, append([]string{"preflight", "-", "--namespace=" + s.NS, as}, args...)...)
	}
	s.Expect(run(), 1, "WITHOUT CLAIM", "from 5 to 1; first run: standdown claim "+web+" --namespace "+s.NS)
	s.Expect(run("--mode=mark"), 0)
	if reads, writes := s.Requests(func(bed.Request) bool { return true }), s.Requests(bed.Request.Writes); len(reads) == 0 || len(writes) > 0 {
		t.Errorf("requests %v, of which writes %v", reads, writes)
	}
	s.Expect(s.Standdown("claim", web), 0)
	s.Expect(run(), 0)
	if r := run("--as=nobody"); r.Code != 2 || r.Stdout != "" {
		t.Errorf("a Deployment that cannot be read must not count as absent: %s", r)
	}
}
