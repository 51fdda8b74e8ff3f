package bed

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ControllersOf returns the running controllers that were installed for a namespace or for all.
func (b *Bed) ControllersOf(namespace string) []*Controller {
	all := slices.Concat(b.controllers.of(namespace), b.controllers.of(guardHome(namespace)), b.controllers.of(ControllerNamespace))
	return slices.DeleteFunc(all, func(c *Controller) bool {
		select {
		case <-c.Ended():
			return true
		default:
			return false
		}
	})
}

// Idle fails unless the controller has finished every pass that was due when it was called.
func (c *Controller) Idle(ctx context.Context) error {
	// Both only grow, and no more passes end than were queued. So if as many had ended at first as
	// were queued later, none was open in between. One scrape would not read the two at one moment.
	ended, err := c.Sum(ctx, "workqueue_work_duration_seconds_count")
	if err != nil {
		return err
	}
	queued, err := c.Sum(ctx, "workqueue_adds_total")
	if err == nil && ended != queued {
		err = fmt.Errorf("the controller has ended %v passes of %v", ended, queued)
	}
	return err
}

// Sum adds up a metric over its labels and the replicas. One that is not served is 0.
func (c *Controller) Sum(ctx context.Context, metric string) (float64, error) {
	served, err := c.Metrics(ctx)
	if err != nil {
		return 0, err
	}
	return sumOf(served, metric)
}

// Unanswered returns how many calls to the webhooks of all guards, but for the probe's, the API server has given up on.
func (g *Guard) Unanswered(ctx context.Context) (float64, error) {
	served, err := g.bed.Clientset.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	lines := slices.DeleteFunc(strings.Split(string(served), "\n"), func(line string) bool { return strings.Contains(line, `name="probe.`) })
	return sumOf(strings.Join(lines, "\n"), "apiserver_admission_webhook_fail_open_count")
}

func sumOf(served, metric string) (sum float64, err error) {
	for line := range strings.Lines(served) {
		if !strings.HasPrefix(line, metric+"{") && !strings.HasPrefix(line, metric+" ") {
			continue
		}
		fields := strings.Fields(line)
		value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, nil
}
