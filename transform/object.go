package transform

import (
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

const (
	groupVPA = "autoscaling.k8s.io"
	// Kustomize lists here what an object was called before each rename.
	annotationPreviousNames = "internal.config.kubernetes.io/previousNames"
)

// object is what standdown needs to know of an object. At most one of the pointers is set.
type object struct {
	*manifest.Object
	deployment   *deployment
	rollout      *rollout
	autoscaler   *autoscaler
	replicasRule *replicasRule
	service      *service
	earlierHook  *earlierHook

	// ignored has the findings that standdown/ignore names.
	ignored       []string
	previousNames []string
	hasWarning    bool
	isPostSync    bool
	wave          int
	// isGuest is set on the copy of an object that is judged in another application.
	isGuest bool
}

// readObject returns nil for an object that plays no part.
func readObject(source *manifest.Object, n manifest.Node) (*object, error) {
	o := object{Object: source}
	annotations := n.Get("metadata", "annotations")
	if err := o.readAnnotations(n, annotations); err != nil {
		return nil, err
	}
	var err error
	group := pair.Group(o.APIVersion)
	switch {
	case wasAddedAsHook(source, n):
		o.earlierHook = readEarlierHook(n)
	case group == pair.GroupApps && o.Kind == "Deployment":
		o.deployment, err = readDeployment(source, n)
	case group == pair.GroupArgo && o.Kind == "Rollout":
		o.rollout = readRollout(n)
	case group == "autoscaling" && o.Kind == "HorizontalPodAutoscaler":
		o.autoscaler = readHPA(n)
	case group == pair.GroupKEDA && o.Kind == "ScaledObject":
		o.autoscaler = readScaledObject(n)
	case group == groupVPA && o.Kind == "VerticalPodAutoscaler":
		o.autoscaler = readVPA(n)
	case group == "" && o.Kind == "Service":
		selector := func() map[string]string { return decoded[corev1.Service](source).Spec.Selector }
		o.service = &service{selector: sync.OnceValue(selector), selectorAt: n.Field("spec", "selector")}
	case group == pair.GroupArgo && o.Kind == "Application":
		o.replicasRule = readApplication(n)
	case group == pair.GroupArgo && o.Kind == "ApplicationSet":
		o.replicasRule = readApplicationSet(n)
	case !o.hasWarning && !o.isPostSync:
		return nil, nil
	}
	return &o, err
}

func (o *object) readAnnotations(n, annotations manifest.Node) error {
	if !annotations.Exists() {
		return nil
	}
	for _, key := range annotations.Keys() {
		for _, known := range pair.Annotations {
			if key != known.Name && strings.EqualFold(key, known.Name) {
				return o.Errorf(n.Field(annotation(key)...), "annotation %s would have no effect; write %s", key, known.Name)
			}
		}
	}
	ignore := annotations.Get(pair.AnnotationIgnore)
	if ignore.Exists() && !ignore.IsScalar() {
		return o.Errorf(n.Field(annotation(pair.AnnotationIgnore)...), "%s must be a string of names separated by commas", pair.AnnotationIgnore)
	}
	o.ignored = commaList(ignore.Text())
	for _, name := range o.ignored {
		if finding.Named(name) == nil {
			return o.Errorf(n.Field(annotation(pair.AnnotationIgnore)...), "%s: %q is not the name of a finding; `standdown check --help` lists them", pair.AnnotationIgnore, name)
		}
	}
	o.previousNames = commaList(annotations.Get(annotationPreviousNames).Text())
	o.hasWarning = annotations.Get(pair.AnnotationWarning).Exists()
	o.isPostSync = isPostSyncHook(annotations)
	o.wave = readWave(annotations)
	return nil
}

// readWave falls back on Helm's weight of a hook, and then on 0, as Argo CD does.
func readWave(annotations manifest.Node) int {
	wave, err := strconv.Atoi(annotations.Get(argocd.AnnotationSyncWave).Text())
	if err != nil {
		wave, _ = strconv.Atoi(annotations.Get("helm.sh/hook-weight").Text())
	}
	return wave
}

type service struct {
	// selector reads it when it is first needed, which is seldom.
	selector   func() map[string]string
	selectorAt manifest.Field
}

func annotation(name string) []string { return []string{"metadata", "annotations", name} }

func label(name string) []string { return []string{"metadata", "labels", name} }

func commaList(text string) []string {
	var list []string
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			list = append(list, item)
		}
	}
	return list
}

func readReference(n manifest.Node) pair.Reference {
	return pair.Reference{APIVersion: n.Get("apiVersion").Text(), Kind: n.Get("kind").Text(), Name: n.Get("name").Text()}
}
