// Package hookspec builds the Jobs and the RBAC that a render adds, and their arguments.
package hookspec

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
)

// Argo CD's names.
const (
	AnnotationHook = "argocd.argoproj.io/hook"
	PreSync        = "PreSync"
	PostSync       = "PostSync"
)

// Set describes the hooks of one namespace.
type Set struct {
	// Namespace is empty where the Deployments name none.
	Namespace string
	// Deployments are the managed ones; Marked those among them that keep their count.
	Deployments, Marked []string
	PostSync            bool
	Image               string
	Timeout             time.Duration
	// PodTemplate is a strategic merge patch in YAML.
	PodTemplate string
	// MayBeRenamed makes the Jobs verify that nothing renamed them after the render.
	MayBeRenamed bool
}

// object is any of a set's objects, without the empty status that the API's own types would write.
type object struct {
	APIVersion string              `json:"apiVersion"`
	Kind       string              `json:"kind"`
	Metadata   metav1.ObjectMeta   `json:"metadata"`
	Rules      []rbacv1.PolicyRule `json:"rules,omitempty"`
	RoleRef    *rbacv1.RoleRef     `json:"roleRef,omitempty"`
	Subjects   []rbacv1.Subject    `json:"subjects,omitempty"`
	Spec       *batchv1.JobSpec    `json:"spec,omitempty"`
}

// Documents returns the set's objects as YAML.
func (s Set) Documents() ([][]byte, error) {
	s.Deployments, s.Marked = sortedSet(s.Deployments), sortedSet(s.Marked)
	objects := s.rbac()
	phases := []string{PreSync}
	if s.PostSync {
		phases = append(phases, PostSync)
	}
	for _, phase := range phases {
		job, err := s.job(phase)
		if err != nil {
			return nil, err
		}
		objects = append(objects, job)
	}
	documents := make([][]byte, len(objects))
	for i, o := range objects {
		var err error
		if documents[i], err = yaml.Marshal(o); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// name differs between two applications in one namespace, and is short enough for a Job's label.
func (s Set) name() string {
	sum := sha256.Sum256([]byte(strings.Join(s.Deployments, "\n")))
	return fmt.Sprintf("standdown-%x", sum[:5])
}

func (s Set) jobName(phase string) string { return s.name() + "-" + strings.ToLower(phase) }

// setName matches within a name, since Kustomize may have given it a prefix or a suffix.
var setName = regexp.MustCompile(`standdown-[0-9a-f]{10}`)

// Includes reports whether a set can have an object of this kind and name.
func Includes(group, kind, name string) bool {
	switch group + "/" + kind {
	case "/" + rbacv1.ServiceAccountKind, rbacv1.GroupName + "/Role", rbacv1.GroupName + "/RoleBinding", batchv1.GroupName + "/Job":
		return setName.MatchString(name)
	default:
		return false
	}
}

func (s Set) metadata(name, phase, wave, deletePolicy string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:      name,
		Namespace: s.Namespace,
		Labels:    map[string]string{pair.LabelHook: "true"},
		Annotations: map[string]string{
			AnnotationHook:                          phase,
			argocd.AnnotationSyncWave:               wave,
			"argocd.argoproj.io/hook-delete-policy": deletePolicy,
		},
	}
}

// rbac serves both Jobs: Argo CD deletes a succeeded hook only when the whole sync ends.
func (s Set) rbac() []object {
	name := s.name()
	// Not BeforeHookCreation: in an app that syncs by replace, Argo CD fails to create a Role, but leaves
	// one behind that its next try can replace. Only then does PreSync get to say what is wrong.
	metadata := s.metadata(name, PreSync, "-1", "HookSucceeded,HookFailed")
	rule := func(group, resource string, names []string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names, Verbs: verbs}
	}
	version := rbacv1.SchemeGroupVersion.String()
	return []object{
		{APIVersion: "v1", Kind: rbacv1.ServiceAccountKind, Metadata: metadata},
		{APIVersion: version, Kind: "Role", Metadata: metadata, Rules: []rbacv1.PolicyRule{
			rule(pair.GroupApps, "deployments", s.Deployments, "get", "patch"),
			rule(pair.GroupApps, "deployments/scale", s.Deployments, "patch"),
			rule(pair.GroupApps, "deployments/status", s.Deployments, "patch"),
			rule(pair.GroupArgo, "rollouts", nil, "get", "list"),
			rule("autoscaling", "horizontalpodautoscalers", nil, "list"),
			rule(pair.GroupKEDA, "scaledobjects", nil, "list"),
			rule("", "events", nil, "create"),
			rule(batchv1.GroupName, "jobs", []string{s.jobName(PreSync)}, "get"),
		}},
		{
			APIVersion: version, Kind: "RoleBinding", Metadata: metadata,
			RoleRef: &rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			// A subject with no namespace is in the binding's own, wherever that ends up.
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: name}},
		},
	}
}
