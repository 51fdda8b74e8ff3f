package hooks

import (
	"fmt"
	"time"

	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/rest"
)

// argoWait bounds each request about Argo CD's writes. A sync can do without the answer.
const argoWait = 10 * time.Second

// argoWrites reads and amends what the API server records of Argo CD's writes in one namespace.
type argoWrites struct {
	deployments appsclient.DeploymentInterface
	jobs        batchclient.JobInterface
}

func newArgoWrites(config *rest.Config, namespace string) (argoWrites, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS, config.WarningHandlerWithContext = argoWait, -1, rest.NoWarnings{}
	apps, err := appsclient.NewForConfig(config)
	if err != nil {
		return argoWrites{}, fmt.Errorf("set up a client: %w", err)
	}
	batch, err := batchclient.NewForConfig(config)
	if err != nil {
		return argoWrites{}, fmt.Errorf("set up a client: %w", err)
	}
	return argoWrites{apps.Deployments(namespace), batch.Jobs(namespace)}, nil
}
