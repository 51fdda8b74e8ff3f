package move

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/cluster/core"
	"github.com/standdown/standdown/internal/pair"
)

// plainStrategy names no Service. Blue-green and traffic routing cannot do without one, so a
// strategy is replaced whole.
const plainStrategy = `{"canary": {}}`

// strategy is the part of a Rollout's strategy that ties traffic to its pods.
type strategy struct {
	BlueGreen struct{ ActiveService, PreviewService string }
	Canary    struct {
		StableService, CanaryService string
		PingPong                     struct{ PingService, PongService string }
	}
}

func strategyOf(r *pair.Rollout) (s strategy) {
	// The CRD's schema has checked these types, and a Rollout with no strategy names nothing.
	_ = json.Unmarshal(r.Spec.Strategy, &s)
	return s
}

func namedServices(r *pair.Rollout) []string {
	s := strategyOf(r)
	return slices.DeleteFunc([]string{
		s.BlueGreen.ActiveService, s.BlueGreen.PreviewService, s.Canary.StableService, s.Canary.CanaryService,
		s.Canary.PingPong.PingService, s.Canary.PingPong.PongService,
	}, func(name string) bool { return name == "" })
}

// holdingServices returns the Rollouts that have to let go of Services before a handback.
func (l layout) holdingServices() (rollouts []*pair.Rollout) {
	for _, pool := range l.old {
		if pool.rollout != nil && len(namedServices(pool.rollout)) > 0 {
			rollouts = append(rollouts, pool.rollout)
		}
	}
	return rollouts
}

// selects takes an empty selector for no pod: such a Service has its endpoints made by someone else.
func selects(selector, podLabels map[string]string) bool {
	return len(selector) > 0 && labels.SelectorFromValidatedSet(selector).Matches(labels.Set(podLabels))
}

// stranded returns the Services that serve the Rollouts and would not select the Deployment's pods:
// those that Argo Rollouts will release, and those that need a person.
func (l layout) stranded() (held, stuck []string) {
	template := l.Deployment.Spec.Template.Labels
	for _, service := range l.Services {
		selector := service.Spec.Selector
		if selects(selector, template) {
			continue
		}
		own := maps.Clone(selector)
		delete(own, pair.LabelPodHash)
		holder, managed := service.Annotations[pair.AnnotationManagedBy]
		ours := l.FirstRollout(func(r *pair.Rollout) bool { return r.Name == holder }) != nil
		switch {
		case managed && selects(own, template) && (ours || len(l.Rollouts) == 0):
			held = append(held, service.Name)
		case ours || l.selectsARolloutPod(selector):
			stuck = append(stuck, service.Name)
		}
	}
	return held, stuck
}

func (l layout) selectsARolloutPod(selector map[string]string) bool {
	return slices.ContainsFunc(l.old, func(pool Pool) bool {
		return slices.ContainsFunc(l.Pods[pool.uid], func(pod corev1.Pod) bool { return selects(selector, pod.Labels) })
	})
}

func (o Options) refuseServices(l layout) error {
	if o.Direction != pair.Handback {
		return nil
	}
	for i := range l.Rollouts {
		if rule := l.Rollouts[i].DestinationRule(); rule != "" {
			return stopf("Rollout %s routes by the subsets of DestinationRule %s, which select only its own pods; "+
				"take trafficRouting out of its strategy and %s out of the subsets first", l.Rollouts[i].Name, rule, pair.LabelPodHash)
		}
	}
	if _, stuck := l.stranded(); len(stuck) > 0 {
		return stopf("Service %s selects a Rollout's pods by labels that the Deployment's template lacks; change its selector to labels that both have",
			strings.Join(stuck, ", "))
	}
	if holding := l.holdingServices(); len(holding) > 0 && !o.ReleaseServices {
		return stopf("Rollout %s holds Service %s, which would not select the Deployment's pods; stop naming it in the strategy, or pass --release-services",
			holding[0].Name, strings.Join(namedServices(holding[0]), ", "))
	}
	for _, pool := range l.old {
		if pool.sync.SelfHeals() && len(namedServices(pool.rollout)) > 0 {
			return stopf("%s has self-heal on, so it would put the strategy of %s back; stop naming the Services in git, or turn self-heal off for the move", pool.sync, pool.Name)
		}
	}
	return nil
}

// servicesFirst reports ready once every Service selects the Deployment's pods. That has to come
// before any is created, because load balancers inject readiness gates only at creation.
func (o Options) servicesFirst(l layout, c *course) (d decision, ready bool, err error) {
	if err := o.refuseServices(l); err != nil {
		return d, false, err
	}
	if holding := l.holdingServices(); len(holding) > 0 {
		r := holding[0]
		if c.released[r.UID] {
			return d, false, stopf("stopped: %s undid a step by putting the strategy of Rollout %s back; stop naming the Services in git, or turn self-heal off, then run the same command",
				core.WriterOf(r, "spec", "strategy"), r.Name)
		}
		d.release, err = releaseOf(r)
		return d, false, err
	}
	if held, _ := l.stranded(); len(held) > 0 {
		return decision{waitFor: "Argo Rollouts to release Service " + strings.Join(held, ", ")}, false, nil
	}
	return d, true, nil
}

// release is a Rollout whose strategy is to be replaced, with the text that keeps the old one.
type release struct {
	rollout *pair.Rollout
	text    string
}

func releaseOf(r *pair.Rollout) (*release, error) {
	was, err := yaml.Marshal(struct {
		Strategy json.RawMessage `json:"strategy"`
	}{r.Spec.Strategy})
	if err != nil {
		return nil, stopf("the strategy of Rollout %s: %w", r.Name, err)
	}
	return &release{r, "release the Services of Rollout " + r.Name + " by replacing this with `canary: {}`:\n" + strings.TrimSpace(string(was))}, nil
}
