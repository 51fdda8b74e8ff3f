package cert

import (
	"crypto/x509"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
)

const host = "guard.standdown.svc"

func newSecret(t *testing.T, others ...string) *corev1.Secret {
	t.Helper()
	chain, key, err := certutil.GenerateSelfSignedCertKey(host, nil, others)
	if err != nil {
		t.Fatal(err)
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "standdown", Name: "guard"},
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	}
}

func newCertificate(t *testing.T, others ...string) *certificate {
	t.Helper()
	c, err := parse(newSecret(t, others...))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// trusts checks a certificate as the API server does.
func trusts(bundle []byte, c *certificate) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	_, err := c.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
	return err == nil
}

func TestABundleTrustsWhatWasAddedAndNothingElse(t *testing.T) {
	old, next := newCertificate(t), newCertificate(t)
	for name, start := range map[string]string{"empty": "", "a newline": "\n", "a placeholder with no newline": "placeholder"} {
		t.Run(name, func(t *testing.T) {
			one := old.addTo([]byte(start))
			if !trusts(one, old) || trusts(one, next) {
				t.Fatalf("want only the old one trusted by:\n%s", one)
			}
			both := next.addTo(one)
			if !trusts(both, old) || !trusts(both, next) {
				t.Fatalf("want both trusted by:\n%s", both)
			}
			var none *certificate
			if again := none.addTo(old.addTo(next.addTo(both))); !slices.Equal(again, both) {
				t.Fatalf("a bundle that changes is written again, and this one became:\n%s", again)
			}
		})
	}
}

func TestADamagedSecretIsRefusedByName(t *testing.T) {
	good := newSecret(t).Data
	chain, key := good[corev1.TLSCertKey], good[corev1.TLSPrivateKeyKey]
	for name, data := range map[string]map[string][]byte{
		"empty":         nil,
		"no key":        {corev1.TLSCertKey: chain},
		"cut short":     {corev1.TLSCertKey: chain[:100], corev1.TLSPrivateKeyKey: key},
		"another's key": {corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: newSecret(t).Data[corev1.TLSPrivateKeyKey]},
	} {
		_, err := parse(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "standdown", Name: "guard"}, Data: data})
		if err == nil || !strings.Contains(err.Error(), "Secret standdown/guard") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestACertificateFitsItsNamesForTwoThirdsOfItsLife(t *testing.T) {
	const second, day = "second.standdown.svc", 24 * time.Hour
	c := newCertificate(t, second)
	for name, want := range map[string]struct {
		age   time.Duration
		hosts []string
		fits  bool
	}{
		"new":               {0, []string{host, second}, true},
		"a renamed Service": {0, []string{host, "renamed.standdown.svc"}, false},
		"nearly due":        {59 * day, []string{host}, true},
		"due":               {61 * day, []string{host}, false},
		"expired":           {91 * day, []string{host}, false},
	} {
		c.Leaf.NotBefore = time.Now().Add(-want.age)
		c.Leaf.NotAfter = c.Leaf.NotBefore.Add(90 * day)
		if got := c.fits(want.hosts); got != want.fits {
			t.Errorf("%s: fits is %t", name, got)
		}
	}
}

func TestTheHostsAreThoseOfTheWebhooksServicesEachOnce(t *testing.T) {
	service := func(name string) webhook {
		return webhook{ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "ops", Name: name}}}
	}
	byURL := webhook{ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://guard.example.com")}}
	got := hostsOf([]configuration{{Webhooks: []webhook{service("b"), byURL, service("a")}}, {Webhooks: []webhook{service("b")}}})
	if want := []string{"a.ops.svc", "b.ops.svc"}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestAHandshakeFailsUntilThereIsACertificateAndThenGetsTheLatest(t *testing.T) {
	k := &Renewer{}
	if _, err := k.GetCertificate(nil); err == nil {
		t.Fatal("a certificate was served before there was one")
	}
	for _, c := range []*certificate{newCertificate(t), newCertificate(t)} {
		k.serve(c)
		if served, err := k.GetCertificate(nil); err != nil || !served.Leaf.Equal(c.Leaf) {
			t.Fatalf("another certificate is served, or none: %v", err)
		}
	}
}
