package bed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/e2e/tools"
)

// ArgoNamespace holds Argo CD's settings and Applications.
const ArgoNamespace = "argocd"

const argoSettings = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
data: {cluster.inClusterEnabled: "false", kustomize.buildOptions: --enable-helm}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: %q}
---
apiVersion: v1
kind: Secret
metadata: {name: bed, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: bed, server: %q, config: '{"bearerToken": %q, "disableCompression": true, "tlsClientConfig": {"insecure": true}}'}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`

func (b *Bed) startArgoCD(ctx context.Context) error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	if err := errors.Join(b.CreateNamespace(ctx, ArgoNamespace), b.InstallCRDs(ctx, tools.ArgoCD)); err != nil {
		return err
	}
	settings := fmt.Sprintf(argoSettings, rand.Text(), b.Config.Host, b.argoToken)
	if err := Await(ctx, func() error { return b.Apply(ctx, ArgoNamespace, settings) }); err != nil {
		return err
	}
	if err := b.installIgnoreRule(ctx, root); err != nil {
		return err
	}
	redis := miniredis.NewMiniRedis()
	if err := redis.StartAddr(Loopback(FreePort())); err != nil {
		return err
	}
	b.onStop(redis.Close)
	env, err := b.argoEnvironment(ctx)
	if err != nil {
		return err
	}
	binary, err := tools.ArgoCD.Path()
	if err != nil {
		return err
	}
	start := func(name string, extra []string, args ...string) error {
		// As in Argo CD's image, the name picks the program, and is the field manager of a replace.
		link := filepath.Join(b.Dir, name)
		if err := os.Symlink(binary, link); err != nil {
			return err
		}
		_, err := b.Spawn(name, link, append(extra, env...), append(args, "--loglevel=warn")...)
		return err
	}

	repoServer := FreePort()
	b.repoServer = Loopback(repoServer)
	if err := errors.Join(
		start("argocd-cmp-server", []string{"STANDDOWN_HOOK_IMAGE=" + HookImage}, "--config-dir-path="+root),
		start("argocd-repo-server", nil, "--address=127.0.0.1", "--port="+repoServer,
			"--metrics-address=127.0.0.1", "--metrics-port="+FreePort(), "--redis="+redis.Addr()),
	); err != nil {
		return err
	}
	if err := errors.Join(awaitListener(ctx, "tcp", Loopback(repoServer)), awaitListener(ctx, "unix", filepath.Join(b.Dir, "sockets", "standdown.sock"))); err != nil {
		return err
	}
	// Argo CD writes its own patches back into its cache, where they can replace a newer Application. It then
	// misses that change until it next looks at every app, which by default takes longer than a story waits.
	if err := start("argocd-application-controller", []string{sparing}, "--namespace="+ArgoNamespace, "--repo-server="+Loopback(repoServer),
		"--redis="+redis.Addr(), "--metrics-port="+FreePort(), "--operation-processors=30", "--app-resync=25", "--app-resync-jitter=0"); err != nil {
		return err
	}
	return b.awaitArgoCD(ctx)
}

// awaitArgoCD has an empty app compared. An app that the controller meets while it starts can be
// told that its project does not exist.
func (b *Bed) awaitArgoCD(ctx context.Context) error {
	probe, err := b.NewApp(ctx, "probe")
	if err != nil {
		return err
	}
	err = Await(ctx, func() error {
		// A new commit has it compared again.
		if err := errors.Join(probe.Commit(ctx, nil), probe.Configure(ctx, AppSettings{Source: Native})); err != nil {
			return err
		}
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return probe.AwaitGreen(attempt)
	})
	return errors.Join(err, probe.Delete(ctx))
}

// installIgnoreRule patches argocd-cm with the rule that mark mode needs, as it is shipped.
func (b *Bed) installIgnoreRule(ctx context.Context, root string) error {
	rule, err := os.ReadFile(filepath.Join(root, "deploy", "ignore-rule", "argocd-cm.yaml"))
	if err != nil {
		return err
	}
	_, err = b.Clientset.CoreV1().ConfigMaps(ArgoNamespace).Patch(ctx, "argocd-cm", types.ApplyPatchType, rule, metav1.PatchOptions{FieldManager: "ignore-rule"})
	return err
}

// installVerifyScript puts a script of Argo CD's image into dir. From 3.6, the repo server runs it
// before every render, whether or not signatures are checked.
func installVerifyScript(ctx context.Context, dir string) error {
	const name = "git-verify-wrapper.sh"
	source, err := tools.ArgoCD.Source(ctx)
	if err != nil {
		return err
	}
	script, err := os.ReadFile(filepath.Join(source, "hack", name))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), script, 0o700)
}

func (b *Bed) argoEnvironment(ctx context.Context) ([]string, error) {
	if err := installVerifyScript(ctx, b.Dir); err != nil {
		return nil, err
	}
	path := []string{filepath.Dir(b.Standdown), b.Dir}
	// git asks argocd for a repository's password.
	for _, program := range []tools.Program{tools.Helm3, tools.Kustomize, tools.ArgoCD} {
		file, err := program.Path()
		if err != nil {
			return nil, err
		}
		path = append(path, filepath.Dir(file))
	}
	env := []string{
		"PATH=" + strings.Join(append(path, os.Getenv("PATH")), string(os.PathListSeparator)),
		"ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false",
		// Its default is one path for the whole machine, where another user's socket stops the repo server.
		"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(b.Dir, "ask-pass.sock"),
	}
	for variable, folder := range map[string]string{
		"ARGOCD_PLUGINSOCKFILEPATH": "sockets", "ARGOCD_SSH_DATA_PATH": "ssh", "ARGOCD_TLS_DATA_PATH": "tls", "ARGOCD_GNUPGHOME": "gpg",
	} {
		if err := os.Mkdir(filepath.Join(b.Dir, folder), 0o700); err != nil {
			return nil, err
		}
		env = append(env, variable+"="+filepath.Join(b.Dir, folder))
	}
	return env, nil
}

func awaitListener(ctx context.Context, network, address string) error {
	return Await(ctx, func() error {
		connection, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}
