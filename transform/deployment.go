package transform

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/manifest"
)

// placeholder matches what a later step fills in: ${N}, $(N), $N, {{ n }}, #{N}, <path:…>, __N__, %N%, @N@ and POD_COUNT.
var placeholder = regexp.MustCompile(`\$[{(A-Za-z_]|\{\{.+\}\}|#\{.+\}|^<.+>$|^(__|[%@]).+(__|[%@])$|^[A-Z]+(_[A-Z0-9]+)+$`)

type deployment struct {
	// declares is whether spec.replicas has a value, and valid whether that is a count.
	declares, valid bool
	replicas        int
	replicasText    string
	replicasAt      manifest.Field
	podAt           manifest.Field
	// recorded is the count that an earlier render stripped.
	recorded int

	// drain is its annotation standdown/drain.
	drain string
	// mode is its annotation standdown/mode, or else modeLabel, which is its label of that name.
	mode, modeLabel string
	// namedRollout is its annotation standdown/rollout.
	namedRollout string
	// transformed is whether an earlier render has stripped or marked it.
	transformed bool
	// marked is whether an earlier render has marked it.
	marked bool
	// replacedBy is the sync option that makes Argo CD replace it, if it has one.
	replacedBy    string
	syncOptionsAt manifest.Field
	// recreated is whether its sync options have Force=true.
	recreated bool
	// ignoreRule is the value of its annotation argocd.argoproj.io/ignore-differences.
	ignoreRule string
}

func readDeployment(o *manifest.Object, n manifest.Node) (*deployment, error) {
	replicas := n.Get("spec", "replicas")
	d := &deployment{declares: replicas.Exists(), replicasText: replicas.Text(), replicasAt: n.Field("spec", "replicas")}
	d.podAt = n.Field("spec", "template", "spec")
	d.replicas, d.valid = replicas.Count()
	d.ignoreRule = n.Get(annotation(argocd.AnnotationIgnoreDifferences)...).Text()

	var firstErr error
	read := func(path []string, wanted string, accepts func(manifest.Node) bool) manifest.Node {
		value := n.Get(path...)
		if value.Exists() && !accepts(value) && firstErr == nil {
			firstErr = o.Errorf(n.Field(path...), "%s is %q; it must be %s", path[len(path)-1], value.Text(), wanted)
		}
		return value
	}
	oneOf := func(path []string, choices ...string) string {
		wanted := strings.Join(choices, " or ")
		return read(path, wanted, func(v manifest.Node) bool { return slices.Contains(choices, v.Text()) }).Text()
	}
	d.drain = oneOf(annotation(pair.AnnotationDrain), pair.Progressively, pair.OnSuccess, pair.Never)
	d.modeLabel = oneOf(label(pair.LabelMode), pair.ModeStrip, pair.ModeMark)
	d.mode = cmp.Or(oneOf(annotation(pair.AnnotationMode), pair.ModeStrip, pair.ModeMark), d.modeLabel)
	d.transformed = oneOf(label(pair.LabelManaged), "true") != ""
	d.marked = d.transformed && d.modeLabel == pair.ModeMark
	d.namedRollout = read(annotation(pair.AnnotationRollout), "the name of a Rollout", func(v manifest.Node) bool {
		return len(validation.IsDNS1123Subdomain(v.Text())) == 0
	}).Text()
	d.recorded, _ = read(annotation(pair.AnnotationDeclaredReplicas), "a whole number from 0", func(v manifest.Node) bool {
		_, ok := v.Count()
		return ok
	}).Count()

	for _, syncOption := range commaList(n.Get(annotation(argocd.AnnotationSyncOptions)...).Text()) {
		if syncOption == argocd.Replace || syncOption == argocd.Force {
			d.replacedBy, d.syncOptionsAt = syncOption, n.Field(annotation(argocd.AnnotationSyncOptions)...)
			d.recreated = d.recreated || syncOption == argocd.Force
		}
	}
	return d, firstErr
}

// size is the count in git, whether or not it has been stripped.
func (d *deployment) size() int {
	if d.declares {
		return d.replicas
	}
	return d.recorded
}

// countText spells the declared count for a message.
func (d *deployment) countText() string {
	if d.valid {
		return strconv.Itoa(d.replicas)
	}
	return strconv.Quote(d.replicasText)
}

func (d *deployment) declaresZero() bool { return d.valid && d.replicas == 0 }

// declaresPods takes a placeholder for a count above 0.
func (d *deployment) declaresPods() bool { return d.declares && !d.declaresZero() }
