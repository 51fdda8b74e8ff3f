package bed

import (
	"context"

	"github.com/standdown/standdown/e2e/tools"
)

// StartRollouts raises a bed from the APIServer layer to the Rollouts layer.
func (b *Bed) StartRollouts(ctx context.Context) error {
	// The CRDs go first, since the garbage collector looks for new kinds only twice a minute.
	if err := b.StartRolloutsController(ctx); err != nil {
		return err
	}
	controllers := "deployment,replicaset,job,serviceaccount,garbagecollector,namespace,horizontalpodautoscaling,resourcequota,disruption"
	if OnNode {
		controllers += ",endpointslice,root-ca-cert-publisher"
	}
	if _, err := b.spawnTool(tools.ControllerManager, "kube-controller-manager", nil,
		"--kubeconfig="+b.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400", "--horizontal-pod-autoscaler-sync-period=2s",
		"--root-ca-file=certs/apiserver.crt", "--controllers="+controllers); err != nil {
		return err
	}
	return b.startKubelet(ctx)
}

// StartRolloutsController starts Argo Rollouts alone, for a bed that needs no pods.
func (b *Bed) StartRolloutsController(ctx context.Context) error {
	if err := b.CreateNamespace(ctx, "argo-rollouts"); err != nil {
		return err
	}
	if err := b.InstallCRDs(ctx, tools.Rollouts); err != nil {
		return err
	}
	// Every version takes the lower-case metricsport, and 1.8 takes no other.
	var err error
	b.RolloutsController, err = b.spawnTool(tools.Rollouts, "rollouts", []string{"POD_NAMESPACE=argo-rollouts"},
		"--leader-elect=false", "--qps=200", "--burst=400", "--loglevel=warn", "--metricsport="+FreePort(), "--healthzPort="+FreePort())
	return err
}
