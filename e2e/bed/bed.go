// Package bed is a cluster for tests: real etcd, kube-apiserver, kube-controller-manager, Argo Rollouts
// and Argo CD on loopback. Its kubelet is a pretend one or, with the build tag "node", a real node.
package bed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Layer says how much of the bed to start. Each includes those before it.
type Layer int

const (
	// APIServer is etcd and kube-apiserver, with no CRD.
	APIServer Layer = iota
	// Rollouts adds kube-controller-manager, the kubelet and Argo Rollouts.
	Rollouts
	// ArgoCD adds the application controller, the repo server and the plugin server.
	ArgoCD
)

// HookImage is the image that the plugin server gives the hooks. The kubelet runs it as standdown.
const HookImage = ImageRepository + ":test"

const startTimeout = 3 * time.Minute

// Patience is how long one wait may take. It is far above the usual, since it costs nothing then.
const Patience = slowness * 150 * time.Second

// Bed is a running cluster.
type Bed struct {
	// Config, Client, Clientset and Kubeconfig act as its administrator.
	Config     *rest.Config
	Client     client.WithWatch
	Clientset  *kubernetes.Clientset
	Kubeconfig string
	// Dir holds its state, and a log for each program.
	Dir string
	// Standdown is the binary under test.
	Standdown string
	// RolloutsController is Argo Rollouts' process.
	RolloutsController *Process

	apiServer  *Process
	argoToken  string
	repoServer string
	meter      *meter
	// node is nil with the pretend kubelet.
	node *nodePods
	// gates has a Gate for a namespace.
	gates    sync.Map
	hookRuns ledger[HookRun]
	// controllers lists each under the namespace that it is installed in.
	controllers ledger[*Controller]

	// life ends when the bed stops.
	life    context.Context
	end     context.CancelFunc
	mu      sync.Mutex
	cleanup []func()
}

// Start brings a bed up. Call it from a function that Isolate runs.
func Start(ctx context.Context, layer Layer) (*Bed, error) {
	home := os.Getenv(homeVariable)
	if home == "" {
		return nil, errors.New("a bed starts only inside bed.Isolate")
	}
	dir, err := os.MkdirTemp(home, "")
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	b := &Bed{Dir: dir, Standdown: filepath.Join(home, "bin", "standdown"), life: life, end: end}

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, start := range []func(context.Context) error{b.startAPIServer, b.StartRollouts, b.startArgoCD}[:layer+1] {
		if err := start(ctx); err != nil {
			b.Stop()
			return nil, fmt.Errorf("%w; the logs are in %s", err, dir)
		}
	}
	return b, nil
}

// Stop ends every process of the bed.
func (b *Bed) Stop() {
	b.end()
	b.mu.Lock()
	cleanup := b.cleanup
	b.cleanup = nil
	b.mu.Unlock()
	for _, undo := range slices.Backward(cleanup) {
		undo()
	}
}

func (b *Bed) onStop(undo func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cleanup = append(b.cleanup, undo)
}

// Await calls check until it returns nil. If the context ends first, it returns what check last said.
func Await(ctx context.Context, check func() error) error {
	var last error
	for {
		err := check()
		if err == nil {
			return nil
		}
		// A check that the deadline cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", last)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// patiently is Await for as long as one wait may take.
func patiently(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return Await(ctx, check)
}
