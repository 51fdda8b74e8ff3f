// Package cert maintains the guard's serving certificate in a Secret, and its authority in both webhook
// configurations. Every replica runs a Renewer, and they agree through the API server's resource versions.
package cert

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const (
	// serveAfter gives every API server the time to see a new authority before it meets its certificate.
	serveAfter = 5 * time.Second
	// retireAfter gives every replica the time to move on before the old authority goes.
	retireAfter = 30 * time.Second
	retryAfter  = 2 * time.Second
	// longestWait bounds a timer, which does not run while a machine sleeps.
	longestWait = 24 * time.Hour
	stepTimeout = 30 * time.Second
)

// Renewer makes, shares, renews and repairs the certificate.
type Renewer struct {
	Client kubernetes.Interface
	// Name is that of both webhook configurations, and of the Secret in Namespace.
	Namespace, Name string
	// External says that something else, such as cert-manager, fills the Secret and the bundles.
	External bool
	Log      logr.Logger

	serving atomic.Pointer[certificate]
	// newest is the Secret's certificate, which both configurations have trusted since published.
	newest    *certificate
	published time.Time
}

// GetCertificate is for tls.Config. It fails until there is a certificate to serve.
func (k *Renewer) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if c := k.serving.Load(); c != nil {
		return &c.Certificate, nil
	}
	return nil, errors.New("the guard has no certificate yet")
}

// NeedLeaderElection is false, since every replica serves.
func (*Renewer) NeedLeaderElection() bool { return false }

// Start maintains the certificate until the context ends. While nothing changes it only watches.
func (k *Renewer) Start(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	step := k.follow
	k.watch(ctx, k.Client.CoreV1().RESTClient(), "secrets", k.Namespace, changed)
	if !k.External {
		step = k.maintain
		for resource := range configurationKinds {
			k.watch(ctx, k.Client.AdmissionregistrationV1().RESTClient(), resource, "", changed)
		}
	}
	for {
		attempt, cancel := context.WithTimeout(ctx, stepTimeout)
		wait, err := step(attempt)
		cancel()
		if err != nil {
			wait = retryAfter
			// A conflict is another replica doing the same work.
			if !apierrors.IsConflict(err) && ctx.Err() == nil {
				k.Log.Error(err, "cannot maintain the guard's certificate")
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(min(wait, longestWait)):
		}
	}
}

func (k *Renewer) watch(ctx context.Context, client rest.Interface, resource, namespace string, changed chan<- struct{}) {
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		// A right that is limited by name allows a list only with this selector.
		ListerWatcher: cache.NewListWatchFromClient(client, resource, namespace, fields.OneTermEqualSelector("metadata.name", k.Name)),
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, o any) { notify(o) }},
	})
	go informer.RunWithContext(ctx)
}

// follow serves whatever is in the Secret.
func (k *Renewer) follow(ctx context.Context) (time.Duration, error) {
	c, err := k.read(ctx)
	if err == nil {
		k.serve(c)
	}
	return longestWait, err
}

// maintain takes the next step, and returns when the one after it is due. A new certificate is stored,
// then trusted, then served, and only then is the old one no longer trusted.
func (k *Renewer) maintain(ctx context.Context) (time.Duration, error) {
	// The configurations are read before the Secret, so no authority in them is newer than the Secret's,
	// and retiring the others cannot undo what another replica has just published.
	configurations, err := k.configurations(ctx)
	if err != nil {
		return 0, err
	}
	newest, err := k.renew(ctx, configurations)
	if err != nil {
		return 0, err
	}
	if !newest.same(k.newest) {
		k.newest, k.published = newest, time.Time{}
	}
	serving := k.serving.Load()
	retire := newest.same(serving) && !k.published.IsZero() && time.Since(k.published) >= retireAfter
	trustsOthers := false
	edit := func(bundle []byte) []byte {
		if retire {
			return newest.authority
		}
		bundle = newest.addTo(serving.addTo(bundle))
		trustsOthers = trustsOthers || !bytes.Equal(bundle, newest.authority)
		return bundle
	}
	for _, c := range configurations {
		if err := k.publish(ctx, c, edit); err != nil {
			return 0, err
		}
	}
	if k.published.IsZero() {
		k.published = time.Now()
	}
	age := time.Since(k.published)
	if serving != nil && !newest.same(serving) && age < serveAfter {
		return serveAfter - age, nil
	}
	k.serve(newest)
	if trustsOthers {
		return min(retireAfter-age, time.Until(newest.renewAt())), nil
	}
	return time.Until(newest.renewAt()), nil
}

func (k *Renewer) serve(c *certificate) {
	if !c.same(k.serving.Swap(c)) {
		k.Log.Info("serving a certificate", "serial", c.Leaf.SerialNumber.String(), "expires", c.Leaf.NotAfter)
	}
}
