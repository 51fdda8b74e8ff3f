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
}

func (s *scene) newProxy() *proxy {
	s.t.Helper()
	target, err := url.Parse(s.Config.Host)
	s.must(err)
	p, forward := &proxy{}, httputil.NewSingleHostReverseProxy(target)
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
