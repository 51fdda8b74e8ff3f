package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
)

// proxy stands before the real API server, so that a test can act between two requests or hold up a watch.
type proxy struct {
	*httptest.Server
	// watches blocks the events of Rollout watches while it is locked.
	watches sync.RWMutex
	// actions has a function for the suffix of a path.
	actions sync.Map
	// failures are status codes with which to answer the next writes of a count.
	failures chan int
}

func (s *scene) newProxy() *proxy {
	s.t.Helper()
	target, err := url.Parse(s.Config.Host)
	s.must(err)
	p, forward := &proxy{failures: make(chan int, 8)}, httputil.NewSingleHostReverseProxy(target)
	forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(s.Config))
	s.must(err)
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	forward.ModifyResponse = func(response *http.Response) error {
		if address := response.Request.URL; address.Query().Has("watch") && strings.HasSuffix(address.Path, "/rollouts") {
			response.Body = heldBody{response.Body, &p.watches}
		}
		return nil
	}
	p.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stored, _ := p.actions.LoadAndDelete(r.URL.Path[strings.LastIndex(r.URL.Path, "/"):])
		if action, ok := stored.(func()); ok {
			action()
		}
		if strings.HasSuffix(r.URL.Path, "/scale") {
			select {
			case code := <-p.failures:
				http.Error(w, http.StatusText(code), code)
				return
			default:
			}
		}
		forward.ServeHTTP(w, r)
	}))
	s.t.Cleanup(func() {
		p.CloseClientConnections()
		p.Close()
	})
	return p
}

// onceBefore runs an action before the next request whose path ends in this segment goes through.
func (p *proxy) onceBefore(segment string, action func()) { p.actions.Store(segment, action) }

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

// dropAt waits for requests whose paths end in these segments, one after another. It runs an action
// at the last one, which never reaches the API server.
func (p *proxy) dropAt(action func(), segments ...string) {
	p.onceBefore(segments[0], func() {
		if len(segments) > 1 {
			p.dropAt(action, segments[1:]...)
			return
		}
		action()
		panic(http.ErrAbortHandler)
	})
}
