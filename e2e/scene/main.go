// Package scene is what the stories are written with. A story gets a namespace on the shared bed,
// acts as a user would, and checks what the user would see:
//
//	s := scene.New(t)
//	s.Guard()
//	d, r := scene.Guarded(5, "1"), bed.Rollout{Replicas: 5, ScaleDown: pair.Progressively}
//	app := s.DrainedApp(bed.AppSettings{Source: bed.Native}, d, r, 1)
//
//	traffic := s.StartTraffic()
//	pods := s.Ship(app, "2", d, r)
//
//	s.ExpectNoDeploymentPod(pods)
//	traffic.ExpectNoFailure()
//	traffic.ExpectNoAnswerFrom(bed.BadTag)
//
// Stories run side by side, so one that stops the guard starts its own (StartOwnGuard), and one that
// changes the cluster gets its own bed (NewOnOwnBed). Wait for a state with Await, never for a time.
//
// A story runs unchanged on the pretend kubelet and on a real node if it takes its workloads from
// bed.Deployment and bed.Rollout, stops pods from turning ready with their tag, SetGate or SetReady, and handles
// a guard with Kill, Restart, Log and Metrics.
package scene

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
)

// shared is the bed of most stories. It starts when the first of them needs it.
var shared struct {
	start sync.Once
	bed   *bed.Bed
	// metrics feeds its HPAs.
	metrics *bed.Metrics
	err     error
}

func sharedBed(t *testing.T) *bed.Bed {
	shared.start.Do(func() {
		if shared.bed, shared.err = bed.Start(t.Context(), bed.ArgoCD); shared.err == nil {
			shared.metrics, shared.err = shared.bed.StartMetrics(t.Context())
		}
	})
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.bed
}

// Main runs a package's stories on the shared bed, and returns the exit code.
func Main(m *testing.M) int {
	// Stories mostly wait, so more of them than there are cores can run at once. With still more, the
	// run is no shorter, and Argo CD takes longer than the grace between two writes of one sync.
	atOnce := min(4*runtime.NumCPU(), 16)
	if bed.OnNode {
		// Starting a container is work.
		atOnce = min(2*runtime.NumCPU(), 8)
	}
	if err := flag.Set("test.parallel", fmt.Sprint(atOnce)); err != nil {
		panic(err)
	}
	return bed.Isolate(func() int {
		code := m.Run()
		if shared.bed != nil {
			shared.bed.Stop()
		}
		return code
	})
}

// SetLoad tells the namespace's HPAs how many pods' worth of work there is. It needs the shared bed.
func (s *Scene) SetLoad(pods int) { shared.metrics.SetLoad(s.NS, pods) }
