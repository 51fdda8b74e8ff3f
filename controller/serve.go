package controller

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/standdown/standdown/internal/cluster/cert"
	"github.com/standdown/standdown/internal/cluster/probe"
)

// What the empty fields of GuardOptions stand for.
const (
	DefaultGuardAddress     = ":10250"
	DefaultGuardName        = "standdown-guard"
	DefaultGuardGiveUpAfter = 5 * time.Minute
)

// GuardOptions configure the guard. Only Namespace is required.
type GuardOptions struct {
	// Address is where to listen for the API server.
	Address string
	// Name is that of both webhook configurations, and of the certificate's Secret in Namespace.
	Namespace, Name string
	// ExternalCertificate leaves the Secret and the caBundles to something else, such as cert-manager.
	ExternalCertificate bool
	// GiveUpAfter has no effect: a removed Rollout's pods serve until the Deployment's replace them.
	GiveUpAfter time.Duration
	// LeaveUnpaired keeps no pod of a Deployment that is in no pair, not even for the grace.
	LeaveUnpaired bool
}

// serveGuard has every replica serve the handlers, by path, with a certificate and a probe.
// Under DryRun too it writes its Secret and the caBundles, since nothing could call it otherwise.
func serveGuard(mgr manager.Manager, restConfig *rest.Config, o GuardOptions, handlers map[string]http.Handler, scopeKnown <-chan struct{}) error {
	o.Address, o.Name = cmp.Or(o.Address, DefaultGuardAddress), cmp.Or(o.Name, DefaultGuardName)
	host, port, err := o.check()
	if err != nil {
		return err
	}
	client, err := probe.Connect(restConfig)
	if err != nil {
		return err
	}
	log := mgr.GetLogger().WithName("guard")
	// The manager starts the renewer once the caches are filled. Until then every handshake fails, so no handler meets an empty cache.
	renewer := &cert.Renewer{Client: client, Namespace: o.Namespace, Name: o.Name, External: o.ExternalCertificate, Log: log}
	certificate := func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		select {
		case <-scopeKnown:
			return renewer.GetCertificate(hello)
		default:
			return nil, errors.New("the lease has not been read yet, and may say that the guard is paused")
		}
	}
	server := webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){
		func(c *tls.Config) { c.GetCertificate = certificate },
	}})
	// The kubelet asks here, so that a replica whose webhooks hang leaves the Service.
	server.Register("/readyz", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for _, paths := range []map[string]http.Handler{handlers, probe.Handlers()} {
		for path, handler := range paths {
			server.Register(path, handler)
		}
	}
	listening := server.StartedChecker()
	ready := func(request *http.Request) error {
		if _, err := certificate(nil); err != nil {
			return err
		}
		return listening(request)
	}
	prober := probe.Prober{Client: client, Namespace: o.Namespace, Name: o.Name, Log: log}
	return errors.Join(mgr.Add(server), mgr.Add(renewer), mgr.Add(prober), mgr.AddReadyzCheck("guard", ready))
}

// check returns where to listen, if the options are sound.
func (o GuardOptions) check() (host string, port int, err error) {
	for _, field := range [][2]string{{"namespace", o.Namespace}, {"name", o.Name}} {
		faults := validation.IsDNS1123Label(field[1])
		if len(faults) > 0 {
			return "", 0, fmt.Errorf("the guard's %s %q: %s", field[0], field[1], strings.Join(faults, "; "))
		}
	}
	host, digits, err := net.SplitHostPort(o.Address)
	if err == nil {
		port, err = strconv.Atoi(digits)
	}
	if err != nil || len(validation.IsValidPortNum(port)) > 0 {
		return "", 0, fmt.Errorf("the guard's address %q needs a port from 1 to 65535, as in %q", o.Address, DefaultGuardAddress)
	}
	return host, port, nil
}
