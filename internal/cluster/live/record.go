package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
)

const recordTimeout = 10 * time.Second

// record leaves an outcome's conditions and event on the Deployment, of which on is the latest copy.
func (c *Cluster) record(ctx context.Context, o Outcome, on *appsv1.Deployment) error {
	// What happened is recorded even when the caller's time is up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()

	write := func() error {
		return c.WriteConditions(ctx, on, core.Conditions(o.Snapshot, o.Decision, on, time.Now()))
	}
	err := write()
	if apierrors.IsConflict(err) {
		// With nothing done yet, the caller decides again. A count that was written stays true,
		// and sets the Deployment controller racing for the status.
		if !o.Scaled {
			return err
		}
		err = retry.RetryOnConflict(onConflict, func() (err error) {
			on, err = c.Deployment(ctx, client.ObjectKeyFromObject(o.Deployment))
			if err != nil || on.UID != o.Deployment.UID {
				return err
			}
			return write()
		})
	}
	return errors.Join(err, c.writeEvents(ctx, o))
}

// WriteConditions changes standdown's conditions, and no others, if the Deployment is still as seen.
func (c *Cluster) WriteConditions(ctx context.Context, seen *appsv1.Deployment, r core.ConditionChanges) error {
	if r.Empty() {
		return nil
	}
	type entry struct {
		appsv1.DeploymentCondition
		Directive string `json:"$patch,omitempty"`
	}
	var patch struct {
		Metadata patchMeta `json:"metadata"`
		Status   struct {
			Conditions []entry `json:"conditions"`
		} `json:"status"`
	}
	patch.Metadata.ResourceVersion = seen.ResourceVersion
	for _, condition := range r.Set {
		patch.Status.Conditions = append(patch.Status.Conditions, entry{DeploymentCondition: condition})
	}
	for _, kind := range r.Remove {
		patch.Status.Conditions = append(patch.Status.Conditions, entry{appsv1.DeploymentCondition{Type: appsv1.DeploymentConditionType(kind)}, "delete"})
	}
	if err := c.client.Status().Patch(ctx, named(seen), jsonPatch{types.StrategicMergePatchType, patch}); err != nil {
		return fmt.Errorf("record conditions on Deployment %s: %w", client.ObjectKeyFromObject(seen), err)
	}
	return nil
}

// patchMeta makes a patch hold only on one resourceVersion. A nil value removes its key.
type patchMeta struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

type metaPatch struct {
	Metadata patchMeta `json:"metadata"`
}

// jsonPatch is a client.Patch whose body is a value.
type jsonPatch struct {
	kind types.PatchType
	body any
}

func (p jsonPatch) Type() types.PatchType              { return p.kind }
func (p jsonPatch) Data(client.Object) ([]byte, error) { return json.Marshal(p.body) }
