package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/bed"
)

func hostOf(g *bed.Guard) string { return g.Name + "." + g.Home + ".svc" }

// bundles returns the caBundle of each of the guard's webhooks.
func (s *scene) bundles(g *bed.Guard) (bundles [][]byte) {
	s.t.Helper()
	var (
		mutating   admissionv1.MutatingWebhookConfiguration
		validating admissionv1.ValidatingWebhookConfiguration
	)
	s.must(errors.Join(s.Client.Get(s.ctx, client.ObjectKey{Name: g.Name}, &mutating), s.Client.Get(s.ctx, client.ObjectKey{Name: g.Name}, &validating)))
	for _, w := range mutating.Webhooks {
		bundles = append(bundles, w.ClientConfig.CABundle)
	}
	for _, w := range validating.Webhooks {
		bundles = append(bundles, w.ClientConfig.CABundle)
	}
	return bundles
}

func (s *scene) setBundles(g *bed.Guard, bundle []byte) {
	s.t.Helper()
	const set = `{"op": "add", "path": "/webhooks/%d/clientConfig/caBundle", "value": %q}`
	encoded := base64.StdEncoding.EncodeToString(bundle)
	patch := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, "["+set+","+set+"]", 0, encoded, 1, encoded))
	named := metav1.ObjectMeta{Name: g.Name}
	s.must(s.Client.Patch(s.ctx, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: named}, patch))
	s.must(s.Client.Patch(s.ctx, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named}, patch))
}

// served connects to a replica anew for each bundle, as an API server would, and returns its certificate.
func (s *scene) served(g *bed.Guard, port string) (leaf *x509.Certificate, err error) {
	for _, bundle := range s.bundles(g) {
		var state tls.ConnectionState
		dialer := tls.Dialer{Config: &tls.Config{ServerName: hostOf(g), RootCAs: x509.NewCertPool(),
			VerifyConnection: func(verified tls.ConnectionState) error { state = verified; return nil }}}
		dialer.Config.RootCAs.AppendCertsFromPEM(bundle)
		connection, err := dialer.DialContext(s.ctx, "tcp", bed.Loopback(port))
		if err != nil {
			return nil, err
		}
		s.must(connection.Close())
		leaf = state.PeerCertificates[0]
	}
	return leaf, nil
}

// agreed returns the Secret's certificate, if the replicas on these ports serve it and every bundle trusts it.
func (s *scene) agreed(g *bed.Guard, ports ...string) (*x509.Certificate, error) {
	secret, err := s.Clientset.CoreV1().Secrets(g.Home).Get(s.ctx, g.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	chain, err := certutil.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	if err != nil {
		return nil, err
	}
	for _, port := range ports {
		if leaf, err := s.served(g, port); err != nil || !leaf.Equal(chain[0]) {
			return nil, errors.Join(fmt.Errorf("the replica on port %s does not serve the Secret's certificate", port), err)
		}
	}
	return chain[0], nil
}

// awaitRotation waits until the replicas agree on another certificate, and fails if a request is dropped meanwhile.
func (s *scene) awaitRotation(g *bed.Guard, old *x509.Certificate, ports ...string) (leaf *x509.Certificate) {
	s.t.Helper()
	s.await(func() (err error) {
		s.expectReached(g, ports...)
		if leaf, err = s.agreed(g, ports...); err == nil && leaf.Equal(old) {
			err = errors.New("the certificate is still the same")
		}
		return err
	})
	return leaf
}

func (s *scene) expectReached(g *bed.Guard, ports ...string) {
	s.t.Helper()
	s.must(g.InForce(s.ctx))
	for _, port := range ports {
		_, err := s.served(g, port)
		s.must(err)
	}
}

// storeCertificate puts one in the Secret that lasts so long, counted from an hour ago, and returns its chain.
func (s *scene) storeCertificate(g *bed.Guard, host string, life time.Duration) []byte {
	s.t.Helper()
	chain, key, err := certutil.GenerateSelfSignedCertKeyWithOptions(certutil.SelfSignedCertKeyOptions{Host: host, MaxAge: life})
	s.must(err)
	secret := applycorev1.Secret(g.Name, g.Home).WithData(map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key})
	s.must(s.Client.Apply(s.ctx, secret, client.FieldOwner("test"), client.ForceOwnership))
	return chain
}

func (s *scene) deleteSecret(g *bed.Guard) {
	s.t.Helper()
	s.must(s.Clientset.CoreV1().Secrets(g.Home).Delete(s.ctx, g.Name, metav1.DeleteOptions{}))
}

func TestReplicasAgreeOnOneCertificateAndRenewItWithNoRequestDropped(t *testing.T) {
	s := newScene(t)
	g, ports := s.installOwnGuard(), []string{bed.FreePort()}
	started := make(chan error)
	go func() { started <- g.Run(s.ctx) }()
	second, err := g.AddReplica(s.ctx, ports[0])
	s.must(errors.Join(err, <-started))
	defer second.Kill()
	ports = append(ports, g.Port)
	// Both are Ready, so neither may need more time.
	first, err := s.agreed(g, ports...)
	s.must(err)

	// Two thirds of its life end in ten seconds, and only a timer can tell the replicas.
	s.storeCertificate(g, hostOf(g), (time.Hour+10*time.Second)*3/2)
	for leaf := first; leaf.Equal(first) || time.Until(leaf.NotAfter) < time.Hour; {
		leaf = s.awaitRotation(g, leaf, ports...)
	}
	s.await(func() error {
		s.expectReached(g, ports...)
		if slices.ContainsFunc(s.bundles(g), func(bundle []byte) bool { return bytes.Count(bundle, []byte("BEGIN")) != 1 }) {
			return errors.New("an old authority is still trusted")
		}
		return nil
	})
	s.expectReached(g, ports...)
}

func TestTheSecretAndTheBundlesAreRepaired(t *testing.T) {
	s := newScene(t)
	g := s.startOwnGuard("--dry-run")
	leaf, err := s.agreed(g, g.Port)
	s.must(err)
	for _, wiped := range []string{"", "placeholder"} {
		s.setBundles(g, []byte(wiped))
		s.await(func() error {
			_, err := s.agreed(g, g.Port)
			return errors.Join(err, g.InForce(s.ctx))
		})
	}
	for _, damage := range []func(){
		func() { s.deleteSecret(g) },
		func() { s.storeCertificate(g, "another.example.com", 0) },
		func() {
			s.must(s.Client.Patch(s.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: g.Home, Name: g.Name}}, mergePatch(`{"stringData": {"tls.key": "cut short"}}`)))
		},
	} {
		damage()
		leaf = s.awaitRotation(g, leaf, g.Port)
	}
}

func TestAGuardOnlyReadsAnExternalCertificateAndIsNotReadyWithoutOne(t *testing.T) {
	s := newScene(t)
	g := s.installOwnGuard("--guard-certificate=external")
	started := make(chan error, 1)
	go func() { started <- g.Run(s.ctx) }()
	// Six looks for the absent Secret take seconds, which is time enough to turn Ready.
	ready := make(chan error, 1)
	go func() {
		second, err := g.AddReplica(s.ctx, bed.FreePort())
		if ready <- err; err == nil {
			second.Kill()
		}
	}()
	s.await(func() error {
		requests, err := s.Requests(g.Home)
		if asked := slices.DeleteFunc(requests, func(r bed.Request) bool { return r.Verb != "get" || r.Object.Resource != "secrets" }); len(asked) < 6 {
			return errors.Join(errors.New("the replicas have not looked for their Secret often"), err)
		}
		return nil
	})
	s.expectSame("the replicas that are Ready with no certificate", len(ready), 0)

	bundle := s.storeCertificate(g, hostOf(g), 0)
	s.setBundles(g, bundle)
	s.must(errors.Join(<-started, <-ready))
	s.setBundles(g, append(bundle, s.storeCertificate(g, hostOf(g), 0)...))
	s.await(func() error {
		_, err := s.agreed(g, g.Port)
		return err
	})
	requests, err := s.Requests(g.Home)
	s.must(err)
	for _, r := range requests {
		if r.Writes() && r.Object.Resource != "leases" || strings.HasSuffix(r.Object.Resource, "webhookconfigurations") {
			t.Errorf("with an external certificate, the guard asked to %s", r)
		}
	}
}
