package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

// SetPause writes a pause on an install's lease.
func SetPause(ctx context.Context, client kubernetes.Interface, i Install, pause scope.Pause) (Install, error) {
	var patch struct {
		Metadata struct {
			Annotations map[string]*scope.Pause `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]*scope.Pause{pair.AnnotationPaused: nil}
	if pause != scope.NotPaused {
		patch.Metadata.Annotations[pair.AnnotationPaused] = &pause
	}
	// Strings always encode.
	body, _ := json.Marshal(patch)
	lease, err := client.CoordinationV1().Leases(i.Home).Patch(ctx, i.Lease, types.MergePatchType, body, metav1.PatchOptions{})
	if err != nil {
		return i, fmt.Errorf("write %s on the lease %s: %w", pair.AnnotationPaused, i, err)
	}
	return installOf(*lease, time.Now()), nil
}

const (
	// PauseTimeout is how long a command gives the API server and the controllers to take up a pause.
	PauseTimeout = time.Minute
	// followerDelay is above the longest time between two reads of the lease by a replica that does not hold it.
	followerDelay = 5 * time.Second
	readPoll      = 500 * time.Millisecond
)

// AwaitRead waits until the replicas of these installs, as SetPause returned them, have read their leases.
// It returns them as they are then: one whose holder has died meanwhile is no longer Running.
func AwaitRead(ctx context.Context, client kubernetes.Interface, installs []Install) ([]Install, error) {
	anyRuns := slices.ContainsFunc(installs, func(i Install) bool { return i.Running })
	if anyRuns && !live.Sleep(ctx, followerDelay) {
		return nil, context.Cause(ctx)
	}
	read := make([]Install, len(installs))
	for n, i := range installs {
		current, err := awaitRenewal(ctx, client, i)
		if err != nil {
			return nil, err
		}
		read[n] = current
	}
	return read, nil
}

// awaitRenewal shows that the leader has seen the write, since it can renew a lease only after it has read every change to it.
func awaitRenewal(ctx context.Context, client kubernetes.Interface, written Install) (Install, error) {
	for {
		lease, err := client.CoordinationV1().Leases(written.Home).Get(ctx, written.Lease, metav1.GetOptions{})
		if err != nil {
			return written, fmt.Errorf("read the lease %s: %w", written, err)
		}
		i := installOf(*lease, time.Now())
		if !i.Running || i.renewed.After(written.renewed) {
			return i, nil
		}
		if !live.Sleep(ctx, readPoll) {
			return i, context.Cause(ctx)
		}
	}
}
