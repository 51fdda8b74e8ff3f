package transform

import (
	"math"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

const (
	annotationSyncOptions = "argocd.argoproj.io/sync-options"
	// Kustomize lists here what an object was called before each rename.
	annotationPreviousNames = "internal.config.kubernetes.io/previousNames"
)

// object is what standdown needs to know of an object. At most one of the pointers is set.
type object struct {
	*manifest.Object
	deployment  *deployment
	rollout     *rollout
	autoscaler  *autoscaler
	application *application
	earlierHook *earlierHook

	ignored       []string
	previousNames []string
	hasWarning    bool
	isPostSync    bool
}

// readObject returns nil for an object that plays no part.
func readObject(source *manifest.Object, n manifest.Node) (*object, error) {
	o := object{Object: source}
	annotations := n.Get("metadata", "annotations")
	if err := o.readAnnotations(n, annotations); err != nil {
		return nil, err
	}
	var err error
	switch group := pair.Group(o.APIVersion); {
	case wasAddedAsHook(source, n):
		o.earlierHook = readEarlierHook(n)
	case group == pair.GroupApps && o.Kind == "Deployment":
		o.deployment, err = readDeployment(source, n)
	case group == pair.GroupArgo && o.Kind == "Rollout":
		o.rollout = readRollout(n)
	case group == "autoscaling" && o.Kind == "HorizontalPodAutoscaler":
		o.autoscaler = readAutoscaler(n, "minReplicas", 1)
		// An HPA sleeps while its target is at 0, unless it may scale to 0 itself.
		o.autoscaler.wakes = o.autoscaler.minimum == 0
	case group == pair.GroupKEDA && o.Kind == "ScaledObject":
		o.autoscaler = readAutoscaler(n, "minReplicaCount", 0)
		o.autoscaler.wakes = true
	case group == pair.GroupArgo && o.Kind == "Application":
		o.application = readApplication(n, "spec")
	case group == pair.GroupArgo && o.Kind == "ApplicationSet":
		o.application = readApplicationSet(n)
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
		if !slices.ContainsFunc(finding.Table, func(kind *finding.Kind) bool { return kind.Name == name }) {
			return o.Errorf(n.Field(annotation(pair.AnnotationIgnore)...), "%s: %q is not the name of a finding; `standdown check --help` lists them", pair.AnnotationIgnore, name)
		}
	}
	o.previousNames = commaList(annotations.Get(annotationPreviousNames).Text())
	o.hasWarning = annotations.Get(pair.AnnotationWarning).Exists()
	o.isPostSync = isPostSyncHook(annotations)
	return nil
}

func annotation(name string) []string { return []string{"metadata", "annotations", name} }

func label(name string) []string { return []string{"metadata", "labels", name} }

func commaList(text string) []string {
	var list []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

func readReference(n manifest.Node) pair.Reference {
	return pair.Reference{APIVersion: n.Get("apiVersion").Text(), Kind: n.Get("kind").Text(), Name: n.Get("name").Text()}
}

// autoscaler is a HorizontalPodAutoscaler or a KEDA ScaledObject.
type autoscaler struct {
	target   pair.Reference
	targetAt manifest.Field
	minimum  int
	// wakes is whether it raises a target that is at 0.
	wakes bool
}

func readAutoscaler(n manifest.Node, minimumKey string, defaultMinimum int) *autoscaler {
	minimum, ok := n.Get("spec", minimumKey).Count()
	switch {
	case ok:
	case placeholder.MatchString(n.Get("spec", minimumKey).Text()):
		// Nothing can be held against a minimum that is not known yet.
		minimum = math.MaxInt32
	default:
		minimum = defaultMinimum
	}
	return &autoscaler{target: readReference(n.Get("spec", "scaleTargetRef")), targetAt: n.Field("spec", "scaleTargetRef"), minimum: minimum}
}
