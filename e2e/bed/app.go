package bed

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// App is an Argo CD Application with a git repository of its own. It deploys to the namespace of its name.
type App struct {
	Name string
	// Repository is the folder of its working tree.
	Repository string

	bed      *Bed
	revision string
	settings AppSettings
}

// AppSettings say how an App is rendered and synced.
type AppSettings struct {
	// Source is the YAML of spec.source, less the repository: Native, Plugin or any other.
	Source      string
	SyncOptions []string
	// Automated turns automatic sync on, with pruning. SelfHeal does so with self-heal too.
	Automated, SelfHeal bool
	// IgnoreDifferences is the YAML of spec.ignoreDifferences.
	IgnoreDifferences string
}

// Native is the source of an App that Argo CD renders itself.
const Native = "{path: .}"

// Plugin is the source of an App that standdown renders, with parameters given as name=value.
func Plugin(parameters ...string) string {
	entries := make([]string, len(parameters))
	for i, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		entries[i] = fmt.Sprintf("{name: %q, string: %q}", name, value)
	}
	return "{path: ., plugin: {name: standdown, parameters: [" + strings.Join(entries, ", ") + "]}}"
}

// AppStatus is what Argo CD says of an App.
type AppStatus struct {
	Sync   struct{ Status, Revision string }
	Health struct{ Status string }
	// OperationState is about the latest sync.
	OperationState struct {
		Phase, Message string
		Operation      struct{ Info []struct{ Value string } }
		SyncResult     struct {
			Revision string
			Source   struct {
				Plugin struct {
					Parameters []struct{ Name, String string }
				}
			}
		}
	}
	Conditions []struct{ Type, Message string }
}

// NewApp makes the repository. The Application comes to be with the first Configure.
func (b *Bed) NewApp(ctx context.Context, name string) (*App, error) {
	a := &App{Name: name, Repository: filepath.Join(b.Dir, "repositories", name), bed: b}
	if err := os.MkdirAll(a.Repository, 0o750); err != nil {
		return nil, err
	}
	if _, err := a.git(ctx, "init", "--quiet"); err != nil {
		return nil, err
	}
	return a, a.Commit(ctx, nil)
}

func (a *App) git(ctx context.Context, args ...string) (string, error) {
	cmd := a.bed.Command(ctx, "git", append([]string{"-C", a.Repository, "-c", "user.name=bed", "-c", "user.email=bed@example.com"}, args...)...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

// Commit writes files, by their path, and commits the whole working tree.
func (a *App) Commit(ctx context.Context, files map[string]string) error {
	for name, content := range files {
		if err := writeFile(filepath.Join(a.Repository, name), content); err != nil {
			return err
		}
	}
	if _, err := a.git(ctx, "add", "--all"); err != nil {
		return err
	}
	if _, err := a.git(ctx, "commit", "--quiet", "--allow-empty", "--message="+rand.Text()); err != nil {
		return err
	}
	var err error
	a.revision, err = a.git(ctx, "rev-parse", "HEAD")
	return err
}

// Configure creates or changes the Application, and points it at the latest commit.
func (a *App) Configure(ctx context.Context, settings AppSettings) error {
	a.settings = settings
	source := map[string]any{}
	if err := yaml.Unmarshal([]byte(settings.Source), &source); err != nil {
		return err
	}
	source["repoURL"], source["targetRevision"] = "file://"+a.Repository, a.revision
	automated := ""
	if settings.Automated || settings.SelfHeal {
		automated = fmt.Sprintf("automated: {prune: true, selfHeal: %t}", settings.SelfHeal)
	}
	if settings.IgnoreDifferences == "" {
		settings.IgnoreDifferences = "[]"
	}
	return a.bed.Apply(ctx, ArgoNamespace, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s}
spec:
  project: default
  source: %[2]s
  destination: {server: %[3]q, namespace: %[1]s}
  ignoreDifferences: %[4]s
  syncPolicy:
    syncOptions: %[5]s
    %[6]s
`, a.Name, toJSON(source), a.bed.Config.Host, settings.IgnoreDifferences, toJSON(append([]string{}, settings.SyncOptions...)), automated))
}

// CompareAnew makes an empty commit, so that AwaitGreen cannot be answered from an earlier comparison.
func (a *App) CompareAnew(ctx context.Context) error {
	if err := a.Commit(ctx, nil); err != nil {
		return err
	}
	return a.Configure(ctx, a.settings)
}

// Sync syncs the latest commit, or lets an automatic sync do so, and returns once that has ended.
// The error is about getting that far; the status tells how the sync went.
func (a *App) Sync(ctx context.Context) (AppStatus, error) {
	if !a.settings.Automated && !a.settings.SelfHeal {
		return a.sync(ctx, "hook")
	}
	if err := a.Configure(ctx, a.settings); err != nil {
		return AppStatus{}, err
	}
	return a.awaitOperation(ctx, func(s AppStatus) bool { return s.OperationState.SyncResult.Revision == a.revision })
}

// SyncWithoutHooks is Sync as a selective or apply-only sync does it.
func (a *App) SyncWithoutHooks(ctx context.Context) (AppStatus, error) { return a.sync(ctx, "apply") }

func (a *App) sync(ctx context.Context, strategy string) (AppStatus, error) {
	if err := a.Configure(ctx, a.settings); err != nil {
		return AppStatus{}, err
	}
	id := rand.Text()
	// Argo CD's own API clears the last sync's results too; the next sync could take them for its own.
	operation := fmt.Sprintf(`{"status": {"operationState": null},
		"operation": {"info": [{"name": "id", "value": %q}], "sync": {"revision": %q, "prune": true, "syncOptions": %s, "syncStrategy": {%q: {}}}}}`,
		id, a.revision, toJSON(a.settings.SyncOptions), strategy)
	if err := a.patch(ctx, operation); err != nil {
		return AppStatus{}, err
	}
	return a.awaitOperation(ctx, func(s AppStatus) bool {
		return len(s.OperationState.Operation.Info) > 0 && s.OperationState.Operation.Info[0].Value == id
	})
}

// Terminate ends a sync that is waiting for something, as `argocd app terminate-op` does. Argo CD can
// write the phase Running over that request, so it is repeated until that sync has ended.
func (a *App) Terminate(ctx context.Context) error {
	// A sync that has ended meanwhile would stay Terminating for good.
	const ifRunning = `[{"op": "test", "path": "/status/operationState/phase", "value": "Running"},
		{"op": "replace", "path": "/status/operationState/phase", "value": "Terminating"}]`
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	first, err := a.Status(ctx)
	if err != nil {
		return err
	}
	return Await(ctx, func() error {
		status, err := a.Status(ctx)
		if err != nil {
			return err
		}
		operation := status.OperationState
		// Its message changes as it goes on. An automatic sync that follows it has another commit, or other parameters.
		stillWaits := operation.Phase == "Running" && reflect.DeepEqual(operation.SyncResult, first.OperationState.SyncResult)
		if stillWaits {
			err = a.request(a.bed.Clientset.RESTClient().Patch(types.JSONPatchType)).Body([]byte(ifRunning)).Do(ctx).Error()
		}
		if stillWaits || operation.Phase == "Terminating" {
			return errors.Join(fmt.Errorf("the sync of %s has not ended: %+v", a.Name, operation), err)
		}
		return nil
	})
}

func (a *App) patch(ctx context.Context, patch string) error {
	return a.request(a.bed.Clientset.RESTClient().Patch(types.MergePatchType)).Body([]byte(patch)).Do(ctx).Error()
}

func (a *App) awaitOperation(ctx context.Context, ours func(AppStatus) bool) (status AppStatus, err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	err = Await(ctx, func() error {
		if status, err = a.Status(ctx); err != nil {
			return err
		}
		if phase := status.OperationState.Phase; !ours(status) || phase == "Running" || phase == "Terminating" {
			return fmt.Errorf("the sync of %s has not ended: %+v", a.Name, status)
		}
		return nil
	})
	return status, err
}

// Release commits files and syncs them, and fails unless the sync succeeds.
func (a *App) Release(ctx context.Context, files map[string]string) error {
	if err := a.Commit(ctx, files); err != nil {
		return err
	}
	status, err := a.Sync(ctx)
	if err == nil && status.OperationState.Phase != "Succeeded" {
		err = fmt.Errorf("the sync of %s: %s: %s", a.Name, status.OperationState.Phase, status.OperationState.Message)
	}
	return err
}

// AwaitGreen waits until Argo CD shows the latest commit as Synced and Healthy.
func (a *App) AwaitGreen(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return Await(ctx, func() error {
		s, err := a.Status(ctx)
		if err == nil && (s.Sync.Status != "Synced" || s.Sync.Revision != a.revision || s.Health.Status != "Healthy") {
			err = fmt.Errorf("%s is not Synced and Healthy: %+v", a.Name, s)
		}
		return err
	})
}

// Status reads the Application's status.
func (a *App) Status(ctx context.Context) (AppStatus, error) {
	var application struct{ Status AppStatus }
	body, err := a.request(a.bed.Clientset.RESTClient().Get()).DoRaw(ctx)
	if err != nil {
		return AppStatus{}, err
	}
	err = json.Unmarshal(body, &application)
	return application.Status, err
}

// Delete removes the Application, leaves what it deployed, and frees Argo CD from watching it.
func (a *App) Delete(ctx context.Context) error {
	return client.IgnoreNotFound(a.request(a.bed.Clientset.RESTClient().Delete()).Do(ctx).Error())
}

// DeleteWithResources removes the Application and all that it deployed, and returns once it is gone.
func (a *App) DeleteWithResources(ctx context.Context) error {
	if err := a.patch(ctx, `{"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}`); err != nil {
		return err
	}
	if err := a.Delete(ctx); err != nil {
		return err
	}
	return Await(ctx, func() error {
		status, err := a.Status(ctx)
		if err == nil {
			return fmt.Errorf("%s is still there: %+v", a.Name, status)
		}
		return client.IgnoreNotFound(err)
	})
}

func (a *App) request(r *rest.Request) *rest.Request {
	return r.AbsPath("/apis/argoproj.io/v1alpha1/namespaces", ArgoNamespace, "applications", a.Name)
}

// toJSON encodes values that were decoded from YAML, or strings, which cannot fail.
func toJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
