//go:build neighbours

package neighbours

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
)

var kedaStarted once

// startKEDA runs the operator. The bed's pretend metrics API stands in for KEDA's adapter, so SetLoad moves its HPAs.
func startKEDA(ctx context.Context, b *bed.Bed) error {
	// The operator does not start without a certificate for that adapter to call it by.
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err != nil {
		return err
	}
	dir := filepath.Join(b.Dir, "keda")
	err = errors.Join(b.CreateNamespace(ctx, "keda"), os.Mkdir(dir, 0o700))
	for name, content := range map[string][]byte{"ca.crt": certificate, "tls.crt": certificate, "tls.key": key} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	if err != nil {
		return err
	}
	return start(b, tools.KEDA, []string{"WATCH_NAMESPACE=", "KEDA_CLUSTER_OBJECT_NAMESPACE=keda"},
		"--cert-dir="+dir, "--ca-dir="+dir, "--enable-prometheus-metrics=false", "--kube-api-qps=100", "--kube-api-burst=200",
		"--health-probe-bind-address="+bed.Loopback(bed.FreePort()), "--metrics-service-bind-address="+bed.Loopback(bed.FreePort()))
}

// newKEDA gives a story a guarded scene with KEDA running, and an Argo CD app to deploy with.
func newKEDA(t *testing.T) (*scene.Scene, scene.Deploy) {
	s := newScene(t)
	kedaStarted.take(s, startKEDA)
	s.Guard()
	return s, scene.WithArgoCD()(s)
}

// Targets of a ScaledObject.
const (
	onDeployment = "{name: web}"
	onRollout    = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}"
)

// scaledObject describes a ScaledObject with a cron trigger, which needs no other server.
type scaledObject struct {
	target string
	least  int
	// idle has the trigger find no work, so that KEDA scales to the minimum.
	idle bool
}

func (o scaledObject) YAML() string {
	from := began.Add(-2 * time.Hour)
	if o.idle {
		from = began.Add(4 * time.Hour)
	}
	return fmt.Sprintf(`---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: queue}
spec:
  scaleTargetRef: %s
  minReplicaCount: %d
  maxReplicaCount: 10
  pollingInterval: 1
  cooldownPeriod: 1
  triggers: [{type: cron, metadata: {timezone: UTC, start: "0 %d * * *", end: "0 %d * * *", desiredReplicas: "1"}}]
`, o.target, o.least, from.Hour(), from.Add(6*time.Hour).Hour())
}

// began is one time for all commits, so that none changes a trigger by chance.
var began = time.Now().UTC()
