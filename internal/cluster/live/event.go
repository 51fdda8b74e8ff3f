package live

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

const (
	// RepeatAfter is how soon the same event is written again. Kubernetes keeps one for an hour.
	RepeatAfter      = 15 * time.Minute
	mostRecentEvents = 4096
)

// AllEvents returns what people should hear of an outcome.
func (o Outcome) AllEvents() []core.Event {
	own := core.Event{Reason: o.Reason}
	switch {
	case o.Scaled:
	case o.Reason.Blocks() || o.Reason == core.Orphaned:
		own.Warning = true
	case o.Reason == core.Doubled && o.Mode != scope.Enforce:
		own.Reason = core.Observed
	default:
		return o.Events
	}
	own.Message = o.Summary()
	return append(slices.Clone(o.Events), own)
}

func (c *Cluster) writeEvents(ctx context.Context, o Outcome) (err error) {
	for _, event := range o.AllEvents() {
		err = errors.Join(err, c.WriteEvent(ctx, o.Deployment, event))
	}
	return err
}

// WriteEvent writes an event on a Deployment, even when the caller's time is up, unless it has done so lately.
func (c *Cluster) WriteEvent(ctx context.Context, d *appsv1.Deployment, event core.Event) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	key := fmt.Sprint(d.UID, event.Reason)
	// A block outlasts syncs, and the text of a refusal may differ on each try.
	if !event.Reason.Blocks() {
		key += fmt.Sprint(d.Generation, event.Message)
	}
	if _, recent := c.recentEvents.Get(key); recent {
		return nil
	}
	kind := corev1.EventTypeNormal
	if event.Warning {
		kind = corev1.EventTypeWarning
	}
	// Other replicas and hooks come to the same name, so there is one event and not one from each.
	now := metav1.Now()
	id := sha256.Sum256(fmt.Append(nil, key, now.Truncate(RepeatAfter).Unix()))
	err := c.client.Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: fmt.Sprintf("standdown.%x", id[:10])},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: "apps/v1", Kind: "Deployment", Namespace: d.Namespace, Name: d.Name, UID: d.UID,
		},
		Type: kind, Reason: string(event.Reason), Message: event.Message,
		Source:         corev1.EventSource{Component: pair.FieldManager},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if client.IgnoreAlreadyExists(err) != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return fmt.Errorf("record an event on Deployment %s: %w", client.ObjectKeyFromObject(d), err)
	}
	c.recentEvents.Add(key, true, RepeatAfter)
	return nil
}
