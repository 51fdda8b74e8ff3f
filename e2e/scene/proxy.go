package scene

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/standdown/standdown/e2e/bed"
)

// Proxy stands before the real API server, so that a test can act between two requests or delay a watch.
type Proxy struct {
	*httptest.Server
	// Watches blocks the events of Rollout watches while it is locked.
	Watches sync.RWMutex
	// actions has a function for the suffix of a path.
	actions sync.Map
	// Failures are status codes with which to answer the next writes of a count.
	Failures chan int
	// stall, if set, is called before each request but a watch.
	stall atomic.Pointer[func(*http.Request)]
}

// NewProxy starts a Proxy that lasts as long as the test.
func (s *Scene) NewProxy() *Proxy {
	s.T.Helper()
	target, err := url.Parse(s.Config.Host)
	s.Must(err)
	p, forward := &Proxy{Failures: make(chan int, 8)}, httputil.NewSingleHostReverseProxy(target)
	forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(s.Config))
	s.Must(err)
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	forward.ModifyResponse = func(response *http.Response) error {
		if address := response.Request.URL; address.Query().Has("watch") && strings.HasSuffix(address.Path, "/rollouts") {
			response.Body = heldBody{response.Body, &p.Watches}
		}
		return nil
	}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stored, _ := p.actions.LoadAndDelete(r.URL.Path[strings.LastIndex(r.URL.Path, "/"):])
		if action, ok := stored.(func()); ok {
			action()
		}
		if stall := p.stall.Load(); stall != nil && !r.URL.Query().Has("watch") {
			(*stall)(r)
		}
		if strings.HasSuffix(r.URL.Path, "/scale") {
			select {
			case code := <-p.Failures:
				http.Error(w, http.StatusText(code), code)
				return
			default:
			}
		}
		forward.ServeHTTP(w, r)
	}))
	// A guard's pods cannot reach loopback.
	s.Must(p.Listener.Close())
	p.Listener, err = new(net.ListenConfig).Listen(s.Ctx, "tcp", net.JoinHostPort(bed.Address(), "0"))
	s.Must(err)
	p.StartTLS()
	s.T.Cleanup(func() {
		p.CloseClientConnections()
		p.Close()
	})
	return p
}

// OnceBefore runs an action before the next request whose path ends in this segment goes through.
func (p *Proxy) OnceBefore(segment string, action func()) { p.actions.Store(segment, action) }

// Stall leaves the requests that match without an answer, until their sender gives up or resume is called.
func (p *Proxy) Stall(match func(*http.Request) bool) (resume func()) {
	resumed := make(chan struct{})
	p.stall.Store(new(func(r *http.Request) {
		if match(r) {
			select {
			case <-resumed:
			case <-r.Context().Done():
			}
		}
	}))
	return sync.OnceFunc(func() { close(resumed) })
}

type heldBody struct {
	io.ReadCloser
	hold *sync.RWMutex
}

func (b heldBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.hold.RLock()
	defer b.hold.RUnlock()
	return n, err
}

// DropAt waits for requests whose paths end in these segments, one after another. It runs an action
// at the last one, which never reaches the API server.
func (p *Proxy) DropAt(action func(), segments ...string) {
	p.OnceBefore(segments[0], func() {
		if len(segments) > 1 {
			p.DropAt(action, segments[1:]...)
			return
		}
		action()
		panic(http.ErrAbortHandler)
	})
}
