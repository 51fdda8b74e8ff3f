package bed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/tools"
)

// argoUser is the name under which a stock Argo CD writes to its own cluster.
const argoUser = "system:serviceaccount:argocd:argocd-application-controller"

const serviceRange = "10.96.0.0/16"

func (b *Bed) startAPIServer(ctx context.Context) error {
	address, etcd, peer := FreePort(), "http://"+Loopback(FreePort()), "http://"+Loopback(FreePort())
	b.argoToken = rand.Text()
	b.Config = &rest.Config{
		Host: "https://" + Loopback(address), BearerToken: rand.Text(), QPS: -1, UserAgent: "bed",
		TLSClientConfig: rest.TLSClientConfig{Insecure: true}, WarningHandlerWithContext: rest.NoWarnings{},
	}
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,%s,argocd,system:masters\n", b.Config.BearerToken, b.argoToken, argoUser)
	if err := errors.Join(b.write("sa.key", string(key)), b.write("tokens.csv", tokens), b.write("audit.yaml", auditPolicy)); err != nil {
		return err
	}
	if b.Kubeconfig, err = b.writeKubeconfig(b.Config.BearerToken, "default"); err != nil {
		return err
	}
	if b.Clientset, err = kubernetes.NewForConfig(b.Config); err != nil {
		return err
	}
	if b.Client, err = client.NewWithWatch(b.Config, client.Options{Scheme: scheme.Scheme}); err != nil {
		return err
	}

	if _, err := b.spawnTool(tools.Etcd, "etcd", nil, "--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer); err != nil {
		return err
	}
	flags := []string{
		"--etcd-servers=" + etcd, "--cert-dir=certs",
		"--secure-port=" + address, "--advertise-address=" + Address(),
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=" + serviceRange,
		"--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key", "--service-account-issuer=" + b.Config.Host,
		// As on OpenShift: whoever changes an owner reference needs the right to delete the object.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--audit-policy-file=audit.yaml", "--audit-log-path=" + auditLog, "--audit-log-maxsize=0",
	}
	if OnNode {
		// No controller runs that would take the taint of a new node away.
		flags = append(flags, "--disable-admission-plugins=TaintNodesByCondition")
	} else {
		flags = append(flags, "--bind-address=127.0.0.1", "--endpoint-reconciler-type=none")
	}
	if tools.Chosen.PolicyVersion == "v1beta1" {
		flags = append(flags, "--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true")
	}
	if b.apiServer, err = b.spawnTool(tools.APIServer, "kube-apiserver", []string{sparing}, flags...); err != nil {
		return err
	}
	return b.awaitAPIServer(ctx)
}

func (b *Bed) awaitAPIServer(ctx context.Context) error {
	return Await(ctx, func() error { return b.Clientset.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() })
}

// RestartAPIServer kills the API server and starts it again on the same data.
func (b *Bed) RestartAPIServer(ctx context.Context) error {
	b.apiServer.Kill()
	if err := b.apiServer.Start(); err != nil {
		return err
	}
	return b.awaitAPIServer(ctx)
}

// KubeconfigFor returns a kubeconfig that acts as a ServiceAccount, in its namespace, as its pods would.
func (b *Bed) KubeconfigFor(ctx context.Context, namespace, account string) (string, error) {
	token, err := b.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("get a token for ServiceAccount %s/%s: %w", namespace, account, err)
	}
	return b.writeKubeconfig(token.Status.Token, namespace)
}

func (b *Bed) writeKubeconfig(token, namespace string) (string, error) {
	path := filepath.Join(b.Dir, "kubeconfigs", rand.Text())
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "bed",
		Clusters:       map[string]*clientcmdapi.Cluster{"bed": {Server: b.Config.Host, InsecureSkipTLSVerify: true}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"bed": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"bed": {Cluster: "bed", AuthInfo: "bed", Namespace: namespace}},
	}, path)
}

func (b *Bed) write(name, content string) error {
	return writeFile(filepath.Join(b.Dir, name), content)
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
