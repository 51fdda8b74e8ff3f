package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/pair"
)

var applicationKind = schema.GroupVersionKind{Group: pair.GroupArgo, Version: "v1alpha1", Kind: gitops.KindApplication}

// mostAskedByName is how many Applications are worth a request each. They are large, and a cluster may have thousands.
const mostAskedByName = 20

// usualHomes are where to look for Applications if the user may not list them everywhere.
var usualHomes = []string{"argocd", "openshift-gitops"}

// ObserveArgoCD reads the Applications that manage these pairs, and their argocd-cm. It never fails: the result says
// what could not be read.
func (c *Cluster) ObserveArgoCD(ctx context.Context, snapshots ...core.Snapshot) gitops.ArgoCD {
	a := gitops.ArgoCD{Applications: map[string][]gitops.Application{}, Settings: map[string]gitops.Settings{}}
	names, namespaces := applicationsOf(snapshots)
	keep := func(app gitops.Application) {
		if !names[app.Metadata.Name] {
			return
		}
		a.Applications[app.Metadata.Name] = append(a.Applications[app.Metadata.Name], app)
		if _, read := a.Settings[app.Home()]; !read {
			a.Settings[app.Home()] = c.argoSettings(ctx, app.Home())
		}
	}
	err := c.eachApplication(ctx, "", names, keep)
	if err == nil || c.absent(ctx, applicationKind, err) {
		return a
	}
	a.Unread = fmt.Errorf("list Applications: %w", err)
	if apierrors.IsForbidden(err) {
		for namespace := range namespaces {
			// Unread already explains any Application that is not found there either.
			_ = c.eachApplication(ctx, namespace, names, keep)
		}
	}
	return a
}

// syncSentGitsCount asks the Deployment's Application. That may be in another cluster, or out of reach, and then the answer is no.
func (c *Cluster) syncSentGitsCount(ctx context.Context, d *appsv1.Deployment) bool {
	m := gitops.ManagerOf(d)
	if m.Kind != gitops.KindApplication {
		return false
	}
	var answers []bool
	err := c.eachApplication(ctx, m.Namespace, map[string]bool{m.Name: true}, func(app gitops.Application) {
		answers = append(answers, app.SentGitsCounts())
	})
	return err == nil && len(answers) > 0 && !slices.Contains(answers, false)
}

func applicationsOf(snapshots []core.Snapshot) (names, namespaces map[string]bool) {
	names, namespaces = map[string]bool{}, map[string]bool{}
	add := func(o metav1.Object) {
		m := gitops.ManagerOf(o)
		if m.Kind != gitops.KindApplication {
			return
		}
		names[m.Name] = true
		for _, home := range usualHomes {
			namespaces[cmp.Or(m.Namespace, home)] = true
		}
	}
	for _, s := range snapshots {
		add(s.Deployment)
		for i := range s.Rollouts {
			add(&s.Rollouts[i])
		}
	}
	return names, namespaces
}

// eachApplication visits at least the Applications that have these names.
func (c *Cluster) eachApplication(ctx context.Context, namespace string, names map[string]bool, visit func(gitops.Application)) error {
	applications := applicationKind.GroupVersion().WithResource("applications")
	if len(names) > mostAskedByName {
		return eachCustom(ctx, c, applications, namespace, "", visit)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if err := eachCustom(ctx, c, applications, namespace, "metadata.name="+name, visit); err != nil {
			return err
		}
	}
	return nil
}

// eachCustom visits the objects of a kind that the client has no type for.
func eachCustom[T any](ctx context.Context, c *Cluster, kind schema.GroupVersionResource, namespace, fieldSelector string, visit func(T)) error {
	address := path.Join("/apis", kind.Group, kind.Version)
	if namespace != "" {
		address = path.Join(address, "namespaces", namespace)
	}
	for token := ""; ; {
		result := c.discovery.Get().AbsPath(address, kind.Resource).SetHeader("Accept", "application/json").
			Param("fieldSelector", fieldSelector).Param("limit", strconv.Itoa(PageSize)).Param("continue", token).Do(ctx)
		var page struct {
			Metadata metav1.ListMeta
			Items    []T
		}
		body, _ := result.Raw()
		if err := cmp.Or(result.Error(), json.Unmarshal(body, &page)); err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(item)
		}
		token = page.Metadata.Continue
		if token == "" {
			return nil
		}
	}
}

func (c *Cluster) argoSettings(ctx context.Context, namespace string) gitops.Settings {
	var cm corev1.ConfigMap
	if err := c.discovery.Get().AbsPath("/api/v1/namespaces", namespace, "configmaps/argocd-cm").Do(ctx).Into(&cm); err != nil {
		return gitops.Settings{Unread: fmt.Errorf("read ConfigMap %s/argocd-cm: %w", namespace, err)}
	}
	return gitops.ParseSettings(cm.Data)
}
