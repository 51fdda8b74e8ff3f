package live

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"

	"github.com/standdown/standdown/internal/cluster/core"
)

type stoppedClock struct{ at time.Time }

func (c *stoppedClock) Now() time.Time { return c.at }

func TestAWarningIsWrittenAgainOnlyOnceItHasAged(t *testing.T) {
	var written atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		written.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Event"}`)
	}))
	defer server.Close()
	c, err := Connect(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	now := &stoppedClock{time.Now()}
	c.recentEvents = cache.NewLRUExpireCacheWithClock(mostRecentEvents, now)
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
	for _, step := range []struct {
		after time.Duration
		want  int32
	}{{0, 1}, {RepeatAfter - time.Second, 1}, {2 * time.Second, 2}, {time.Second, 2}} {
		now.at = now.at.Add(step.after)
		if err := c.WriteEvent(t.Context(), d, core.Event{Warning: true, Reason: core.RolloutTooSmall}); err != nil {
			t.Fatal(err)
		}
		if got := written.Load(); got != step.want {
			t.Fatalf("after a further %s, %d events are written, want %d", step.after, got, step.want)
		}
	}
}
