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
	"github.com/standdown/standdown/e2e/scene"
)

func hostOf(g *bed.Guard) string { return g.Name + "." + g.Home + ".svc" }

// bundlesOf returns the caBundle of each of the guard's webhooks.
func bundlesOf(s *scene.Scene, g *bed.Guard) (bundles [][]byte) {
	s.T.Helper()
	var (
		mutating   admissionv1.MutatingWebhookConfiguration
		validating admissionv1.ValidatingWebhookConfiguration
	)
	s.Must(errors.Join(s.Client.Get(s.Ctx, client.ObjectKey{Name: g.Name}, &mutating), s.Client.Get(s.Ctx, client.ObjectKey{Name: g.Name}, &validating)))
	for _, w := range mutating.Webhooks {
		bundles = append(bundles, w.ClientConfig.CABundle)
	}
	for _, w := range validating.Webhooks {
		bundles = append(bundles, w.ClientConfig.CABundle)
	}
	return bundles
}

func setBundles(s *scene.Scene, g *bed.Guard, bundle []byte) {
	s.T.Helper()
	set := func(configuration client.Object, webhooks func() int) {
		s.Must(s.Client.Get(s.Ctx, client.ObjectKey{Name: g.Name}, configuration))
		var operations []string
		for i := range webhooks() {
			operations = append(operations, fmt.Sprintf(`{"op": "add", "path": "/webhooks/%d/clientConfig/caBundle", "value": %q}`, i, base64.StdEncoding.EncodeToString(bundle)))
		}
		s.Must(s.Client.Patch(s.Ctx, configuration, client.RawPatch(types.JSONPatchType, []byte("["+strings.Join(operations, ",")+"]"))))
	}
	mutating, validating := &admissionv1.MutatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}
	set(mutating, func() int { return len(mutating.Webhooks) })
	set(validating, func() int { return len(validating.Webhooks) })
}

// served connects to a replica anew for each bundle, as an API server would, and returns its certificate.
func served(s *scene.Scene, g *bed.Guard, port string) (leaf *x509.Certificate, err error) {
	for _, bundle := range bundlesOf(s, g) {
		var state tls.ConnectionState
		dialer := tls.Dialer{Config: &tls.Config{ServerName: hostOf(g), RootCAs: x509.NewCertPool(),
			VerifyConnection: func(verified tls.ConnectionState) error { state = verified; return nil }}}
		dialer.Config.RootCAs.AppendCertsFromPEM(bundle)
		connection, err := dialer.DialContext(s.Ctx, "tcp", bed.Loopback(port))
		if err != nil {
			return nil, err
		}
		s.Must(connection.Close())
		leaf = state.PeerCertificates[0]
	}
	return leaf, nil
}

// agreed returns the Secret's certificate, if the replicas on these ports serve it and every bundle trusts it.
func agreed(s *scene.Scene, g *bed.Guard, ports ...string) (*x509.Certificate, error) {
	secret, err := s.Clientset.CoreV1().Secrets(g.Home).Get(s.Ctx, g.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	chain, err := certutil.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	if err != nil {
		return nil, err
	}
	for _, port := range ports {
		if leaf, err := served(s, g, port); err != nil || !leaf.Equal(chain[0]) {
			return nil, errors.Join(fmt.Errorf("the replica on port %s does not serve the Secret's certificate", port), err)
		}
	}
	return chain[0], nil
}

// awaitRotation waits until the replicas agree on another certificate, and fails if a request is dropped meanwhile.
func awaitRotation(s *scene.Scene, g *bed.Guard, old *x509.Certificate, ports ...string) (leaf *x509.Certificate) {
	s.T.Helper()
	s.Await(func() (err error) {
		expectReached(s, g, ports...)
		if leaf, err = agreed(s, g, ports...); err == nil && leaf.Equal(old) {
			err = errors.New("the certificate is still the same")
		}
		return err
	})
	return leaf
}

func expectReached(s *scene.Scene, g *bed.Guard, ports ...string) {
	s.T.Helper()
	s.Must(g.InForce(s.Ctx))
	for _, port := range ports {
		_, err := served(s, g, port)
		s.Must(err)
	}
}

// storeCertificate puts one in the Secret that lasts so long, counted from an hour ago, and returns its chain.
func storeCertificate(s *scene.Scene, g *bed.Guard, host string, life time.Duration) []byte {
	s.T.Helper()
	chain, key, err := certutil.GenerateSelfSignedCertKeyWithOptions(certutil.SelfSignedCertKeyOptions{Host: host, MaxAge: life})
	s.Must(err)
	secret := applycorev1.Secret(g.Name, g.Home).WithData(map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key})
	s.Must(s.Client.Apply(s.Ctx, secret, client.FieldOwner("test"), client.ForceOwnership))
	return chain
}

func deleteSecret(s *scene.Scene, g *bed.Guard) {
	s.T.Helper()
	s.Must(s.Clientset.CoreV1().Secrets(g.Home).Delete(s.Ctx, g.Name, metav1.DeleteOptions{}))
}

func TestGuardReplicasAgreeOnOneCertificateAndRenewItWithNoRequestDropped(t *testing.T) {
	s := scene.New(t)
	g, ports := s.InstallOwnGuard(), []string{bed.FreePort()}
	started := make(chan error)
	go func() { started <- g.Run(s.Ctx) }()
	second, err := g.AddReplica(s.Ctx, ports[0])
	s.Must(errors.Join(err, <-started))
	defer second.Kill()
	ports = append(ports, g.Port)
	// Both are Ready, so neither may need more time.
	first, err := agreed(s, g, ports...)
	s.Must(err)

	// Two thirds of its life end in ten seconds, and only a timer can tell the replicas.
	storeCertificate(s, g, hostOf(g), (time.Hour+10*time.Second)*3/2)
	for leaf := first; leaf.Equal(first) || time.Until(leaf.NotAfter) < time.Hour; {
		leaf = awaitRotation(s, g, leaf, ports...)
	}
	s.Await(func() error {
		expectReached(s, g, ports...)
		if slices.ContainsFunc(bundlesOf(s, g), func(bundle []byte) bool { return bytes.Count(bundle, []byte("BEGIN")) != 1 }) {
			return errors.New("an old authority is still trusted")
		}
		return nil
	})
	expectReached(s, g, ports...)
}

func TestGuardRepairsItsSecretAndTheBundles(t *testing.T) {
	s := scene.New(t)
	g := s.StartOwnGuard("--dry-run")
	leaf, err := agreed(s, g, g.Port)
	s.Must(err)
	for _, wiped := range []string{"", "placeholder"} {
		setBundles(s, g, []byte(wiped))
		s.Await(func() error {
			_, err := agreed(s, g, g.Port)
			return errors.Join(err, g.InForce(s.Ctx))
		})
	}
	for _, damage := range []func(){
		func() { deleteSecret(s, g) },
		func() { storeCertificate(s, g, "another.example.com", 0) },
		func() {
			s.Must(s.Client.Patch(s.Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: g.Home, Name: g.Name}}, scene.MergePatch(`{"stringData": {"tls.key": "cut short"}}`)))
		},
	} {
		damage()
		leaf = awaitRotation(s, g, leaf, g.Port)
	}
}

func TestGuardOnlyReadsAnExternalCertificateAndIsNotReadyWithoutOne(t *testing.T) {
	s := scene.New(t)
	g := s.InstallOwnGuard("--guard-certificate=external")
	started := make(chan error, 1)
	go func() { started <- g.Run(s.Ctx) }()
	// Six looks for the absent Secret take seconds, which is time enough to turn Ready.
	ready := make(chan error, 1)
	go func() {
		second, err := g.AddReplica(s.Ctx, bed.FreePort())
		if ready <- err; err == nil {
			second.Kill()
		}
	}()
	s.Await(func() error {
		requests, err := s.Bed.Requests(g.Home)
		if asked := slices.DeleteFunc(requests, func(r bed.Request) bool { return r.Verb != "get" || r.Object.Resource != "secrets" }); len(asked) < 6 {
			return errors.Join(errors.New("the replicas have not looked for their Secret often"), err)
		}
		return nil
	})
	s.ExpectSame("the replicas that are Ready with no certificate", len(ready), 0)

	bundle := storeCertificate(s, g, hostOf(g), 0)
	setBundles(s, g, bundle)
	s.Must(errors.Join(<-started, <-ready))
	setBundles(s, g, append(bundle, storeCertificate(s, g, hostOf(g), 0)...))
	s.Await(func() error {
		_, err := agreed(s, g, g.Port)
		return err
	})
	requests, err := s.Bed.Requests(g.Home)
	s.Must(err)
	for _, r := range requests {
		if r.Writes() && r.Object.Resource != "leases" || strings.HasSuffix(r.Object.Resource, "webhookconfigurations") {
			t.Errorf("with an external certificate, the guard asked to %s", r)
		}
	}
}
