package cert

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/standdown/standdown/internal/pair"
)

// certificate is the content of a Secret.
type certificate struct {
	tls.Certificate
	// authority is the last certificate of the chain, as PEM.
	authority []byte
}

func parse(secret *corev1.Secret) (*certificate, error) {
	c, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, fmt.Errorf("read the certificate in Secret %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	last := c.Certificate[len(c.Certificate)-1]
	return &certificate{c, pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: last})}, nil
}

func (c *certificate) same(other *certificate) bool { return other != nil && c.Leaf.Equal(other.Leaf) }

// renewAt is when two thirds of its life have passed.
func (c *certificate) renewAt() time.Time {
	return c.Leaf.NotAfter.Add(-c.Leaf.NotAfter.Sub(c.Leaf.NotBefore) / 3)
}

// fits reports whether the certificate is for these hosts, and not yet to be renewed.
func (c *certificate) fits(hosts []string) bool {
	lacks := func(host string) bool { return c.Leaf.VerifyHostname(host) != nil }
	return time.Now().Before(c.renewAt()) && !slices.ContainsFunc(hosts, lacks)
}

// addTo returns a bundle that trusts the certificate, if there is one.
func (c *certificate) addTo(bundle []byte) []byte {
	if c == nil || bytes.Contains(bundle, c.authority) {
		return bundle
	}
	// In front, since a placeholder may not end its line.
	return slices.Concat(c.authority, bundle)
}

func (k *Renewer) read(ctx context.Context) (*certificate, error) {
	secret, err := k.Client.CoreV1().Secrets(k.Namespace).Get(ctx, k.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read Secret %s/%s: %w", k.Namespace, k.Name, err)
	}
	return parse(secret)
}

// renew returns the Secret's certificate, after replacing one that is missing, old or for other names.
func (k *Renewer) renew(ctx context.Context, configurations []configuration) (*certificate, error) {
	hosts := hostsOf(configurations)
	if len(hosts) == 0 {
		return nil, fmt.Errorf("no webhook configuration named %s refers to a Service; install the guard again, or correct --guard-name", k.Name)
	}
	secrets := k.Client.CoreV1().Secrets(k.Namespace)
	secret, err := secrets.Get(ctx, k.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		// RBAC can limit a creation by name only if it is an apply. That has no precondition, so it carries no data.
		// The owner takes the Secret with it when the guard is uninstalled.
		empty := applycorev1.Secret(k.Name, k.Namespace).WithOwnerReferences(configurations[0].asOwner())
		secret, err = secrets.Apply(ctx, empty, metav1.ApplyOptions{FieldManager: pair.FieldManager})
	}
	if err != nil {
		return nil, fmt.Errorf("read or create Secret %s/%s: %w", k.Namespace, k.Name, err)
	}
	current, err := parse(secret)
	if err == nil && current.fits(hosts) {
		return current, nil
	}

	// It lasts a year, and the key of its authority is thrown away.
	chain, key, err := certutil.GenerateSelfSignedCertKey(hosts[0], nil, hosts[1:])
	if err != nil {
		return nil, fmt.Errorf("make a certificate: %w", err)
	}
	patch, err := json.Marshal(corev1.Secret{
		// Of two replicas that get here together, one has a conflict and adopts the other's.
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: secret.ResourceVersion},
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	})
	if err != nil {
		return nil, err
	}
	secret, err = secrets.Patch(ctx, k.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: pair.FieldManager})
	if err != nil {
		return nil, fmt.Errorf("store a certificate in Secret %s/%s: %w", k.Namespace, k.Name, err)
	}
	return parse(secret)
}
