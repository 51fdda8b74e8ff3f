package bed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/cluster/probe"
)

// GuardedLabel puts a Deployment under the shared guard, when it is "true".
const GuardedLabel = "bed/guarded"

// Guard is a running controller that serves the guard.
type Guard struct {
	*Controller
	// Home is the namespace that it is installed in. Name is that of its Service, Secret and webhook configurations.
	Home, Name string
	// Port is where it can be reached on loopback.
	Port string
	// Binary is what its next replica runs, if not the one under test.
	Binary string

	// namespaceLabels confine its webhooks.
	namespaceLabels string

	bed   *Bed
	pod   *appsv1.Deployment
	extra []string
	// asPods says that Run starts pods on the real node, and no process.
	asPods bool
}

// StartGuard runs deploy/guard with extra arguments, and returns once it is in force. Given a namespace, it
// guards only that one, from a namespace of its own, so several can run. Given none, it is as shipped.
func (b *Bed) StartGuard(ctx context.Context, namespace string, extra ...string) (*Guard, error) {
	g, err := b.InstallGuard(ctx, namespace, extra...)
	if err != nil {
		return nil, err
	}
	return g, g.Run(ctx)
}

// InstallGuard is StartGuard with no replica yet.
func (b *Bed) InstallGuard(ctx context.Context, namespace string, extra ...string) (*Guard, error) {
	if namespace == "" {
		return b.installGuard(ctx, ControllerNamespace, "", extra)
	}
	home := guardHome(namespace)
	scope := []string{"--namespace=" + namespace, "--guard-namespace=" + home, "--leader-election-namespace=" + home}
	g, err := b.installGuard(ctx, home, fmt.Sprintf("{kubernetes.io/metadata.name: %q}", namespace), append(scope, extra...))
	if err != nil {
		return nil, err
	}
	// A story that stops its guard, or counts what it did, means one replica.
	g.pod.Spec.Replicas = new(int32(1))
	return g, nil
}

func guardHome(namespace string) string { return namespace + "-guard" }

// SharedGrace is the shared guard's grace. With all cores busy, Argo CD now and then takes the
// default five seconds between two writes of one sync.
const SharedGrace = 10 * time.Second

// sharedGuards has, for each bed, a function that starts its shared guard once.
var sharedGuards sync.Map

// SharedGuard puts a namespace under the one guard that tests share, and must not stop. That guard
// sees only the Deployments with GuardedLabel.
func (b *Bed) SharedGuard(ctx context.Context, namespace string) (*Guard, error) {
	label := fmt.Sprintf(`{%q: "true"}`, GuardedLabel)
	patch := fmt.Appendf(nil, `{"metadata": {"labels": %s}}`, label)
	if _, err := b.Clientset.CoreV1().Namespaces().Patch(ctx, namespace, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "guard"}); err != nil {
		return nil, err
	}
	stored, _ := sharedGuards.LoadOrStore(b, sync.OnceValues(func() (*Guard, error) {
		ctx, cancel := context.WithTimeout(b.life, startTimeout)
		defer cancel()
		g, err := b.installGuard(ctx, "common", label, []string{"--selector=" + GuardedLabel + "=true", "--grace=" + SharedGrace.String()})
		if err != nil {
			return nil, err
		}
		return g, g.Run(ctx)
	}))
	start, _ := stored.(func() (*Guard, error))
	return start()
}

var (
	shippedName     = regexp.MustCompile(`(?m)( (?:name|namespace|serviceAccountName): )standdown(-lease)?$`)
	guardedSelector = regexp.MustCompile(`(?m)^  name: (?:deployments|replicasets|replicaset-counts|rollouts)\.guard\.standdown\n  namespaceSelector:\n`)
)

// installGuard applies deploy/guard under other names, for the namespaces with some labels if any are given.
func (b *Bed) installGuard(ctx context.Context, home, namespaceLabels string, extra []string) (*Guard, error) {
	root, err := tools.Root()
	if err != nil {
		return nil, err
	}
	g := &Guard{Home: home, Name: home + "-guard", Port: FreePort(), bed: b, extra: extra, namespaceLabels: namespaceLabels, asPods: b.node != nil}
	return g, g.Install(ctx, root)
}

// Install applies the deploy/guard of a checkout over what is installed, and starts no replica.
func (g *Guard) Install(ctx context.Context, root string) error {
	manifests, err := g.bed.buildKustomization(ctx, filepath.Join(root, "deploy", "guard"))
	if err != nil {
		return err
	}
	manifests = shippedName.ReplaceAllString(strings.ReplaceAll(manifests, "standdown-guard", g.Name), "${1}"+g.Home+"${2}")
	if g.namespaceLabels != "" {
		webhooks := strings.Count(manifests, ".guard.standdown\n") - strings.Count(manifests, "probe.guard.standdown\n")
		if len(guardedSelector.FindAllString(manifests, -1)) != webhooks {
			return errors.New("deploy/guard has a webhook that the bed does not confine")
		}
		manifests = guardedSelector.ReplaceAllString(manifests, "${0}    matchLabels: "+g.namespaceLabels+"\n")
	}
	if g.asPods {
		g.pod, err = g.bed.install(ctx, g.Home, manifests)
		return err
	}
	// For an ExternalName Service, the API server dials the port that the webhook names.
	if g.pod, err = g.bed.install(ctx, g.Home, strings.ReplaceAll(manifests, "      port: 443\n", "      port: "+g.Port+"\n")); err != nil {
		return err
	}
	return g.PointService(ctx)
}

// GuardOf returns a guard that something else has installed with this pod, for Run to start.
func (b *Bed) GuardOf(pod *appsv1.Deployment, name, port string) *Guard {
	return &Guard{Home: pod.Namespace, Name: name, Port: port, bed: b, pod: pod}
}

// PointService makes the guard's Service lead to this machine.
func (g *Guard) PointService(ctx context.Context) error {
	patch := []byte(`{"spec": {"type": "ExternalName", "externalName": "localhost"}}`)
	_, err := g.bed.Clientset.CoreV1().Services(g.Home).Patch(ctx, g.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// Run starts the replica that the Service leads to, and waits until it is in force.
func (g *Guard) Run(ctx context.Context) (err error) {
	if g.asPods {
		g.Controller, err = g.runPods(ctx)
	} else {
		g.Controller, err = g.AddReplica(ctx, g.Port)
	}
	if err != nil {
		return err
	}
	return g.awaitInForce(ctx)
}

// AddReplica starts a replica as a process on a port, and waits until it is Ready. The Service leads only to the guard's Port.
func (g *Guard) AddReplica(ctx context.Context, port string) (*Controller, error) {
	return g.bed.runController(ctx, cmp.Or(g.Binary, g.bed.Standdown), g.Home, g.pod, append(slices.Clone(g.extra), "--guard-bind-address="+Loopback(port)))
}

// Restart starts the guard again after it has ended, and waits until it is in force.
func (g *Guard) Restart(ctx context.Context) error {
	if err := g.Start(); err != nil {
		return err
	}
	return g.awaitInForce(ctx)
}

// InForce fails unless the API server reaches both webhooks.
func (g *Guard) InForce(ctx context.Context) error {
	unreached, err := probe.Unreached(ctx, g.bed.Clientset, g.Home, g.Name)
	if len(unreached) > 0 {
		return fmt.Errorf("the guard %s is not in force for %v", g.Name, unreached)
	}
	return err
}

func (g *Guard) awaitInForce(ctx context.Context) error {
	if err := Await(ctx, func() error { return g.InForce(ctx) }); err != nil {
		return fmt.Errorf("%w; its log:\n%s", err, g.Log())
	}
	return nil
}

// FailedOpen counts, in the API server's log, the calls to one of the guard's paths that got no answer.
func (g *Guard) FailedOpen(path string) (calls int) {
	address := fmt.Sprintf("%s.%s.svc:%s%s?", g.Name, g.Home, g.Port, path)
	for line := range strings.Lines(g.bed.apiServer.Log()) {
		if strings.Contains(line, "failing open") && strings.Contains(line, address) {
			calls++
		}
	}
	return calls
}

// Remove kills the guard and deletes its webhook configurations.
func (g *Guard) Remove(ctx context.Context) error {
	if g.Controller != nil {
		g.Kill()
	}
	named := metav1.ObjectMeta{Name: g.Name}
	return errors.Join(
		client.IgnoreNotFound(g.bed.Client.Delete(ctx, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: named})),
		client.IgnoreNotFound(g.bed.Client.Delete(ctx, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named})),
	)
}
