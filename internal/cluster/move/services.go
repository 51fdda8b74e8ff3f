package move

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/cluster/ownership"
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

// namingServices returns the Rollouts whose strategy names a Service, which has to end before a handback.
func (l layout) namingServices() (rollouts []*pair.Rollout) {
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

// rolloutOnlyServices returns the Services that serve the Rollouts and would not select the Deployment's pods.
// Argo Rollouts has pinned some to its pods, and unpins them once no strategy names them. The mismatched need a person.
func (l layout) rolloutOnlyServices() (pinned, mismatched []string) {
	template := l.Deployment.Spec.Template.Labels
	for _, service := range l.Services {
		selector := service.Spec.Selector
		if selects(selector, template) {
			continue
		}
		unpinned := maps.Clone(selector)
		delete(unpinned, pair.LabelPodHash)
		pinnedBy, managed := service.Annotations[pair.AnnotationManagedBy]
		byThisPair := l.FirstRollout(func(r *pair.Rollout) bool { return r.Name == pinnedBy }) != nil
		switch {
		case managed && selects(unpinned, template) && (byThisPair || len(l.Rollouts) == 0):
			pinned = append(pinned, service.Name)
		case byThisPair || l.selectsARolloutPod(selector):
			mismatched = append(mismatched, service.Name)
		}
	}
	return pinned, mismatched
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
		rule := l.Rollouts[i].DestinationRule()
		if rule != "" {
			return stopf("Rollout %s routes by the subsets of DestinationRule %s, which select only its own pods; "+
				"take trafficRouting out of its strategy and %s out of the subsets first", l.Rollouts[i].Name, rule, pair.LabelPodHash)
		}
	}
	_, mismatched := l.rolloutOnlyServices()
	if len(mismatched) > 0 {
		return stopf("Service %s selects a Rollout's pods by labels that the Deployment's template lacks; change its selector to labels that both have",
			strings.Join(mismatched, ", "))
	}
	naming := l.namingServices()
	if len(naming) > 0 && !o.ReleaseServices {
		return stopf("Rollout %s pins Service %s, which would not select the Deployment's pods; stop naming it in the strategy, or pass --release-services",
			naming[0].Name, strings.Join(namedServices(naming[0]), ", "))
	}
	for _, pool := range l.old {
		if pool.sync.SelfHeals() && len(namedServices(pool.rollout)) > 0 {
			return stopf("%s has self-heal on, so it would put the strategy of %s back; stop naming the Services in git, or turn self-heal off for the move", pool.sync, pool.Name)
		}
	}
	return nil
}

// unpinServices reports ready once every Service selects the Deployment's pods. That has to come
// before any is created, because load balancers inject readiness gates only at creation.
func (o Options) unpinServices(l layout, p *progress) (d decision, ready bool, err error) {
	if err := o.refuseServices(l); err != nil {
		return d, false, err
	}
	naming := l.namingServices()
	if len(naming) > 0 {
		r := naming[0]
		if p.replaced[r.UID] {
			return d, false, stopf("stopped: %s undid a step by putting the strategy of Rollout %s back; stop naming the Services in git, or turn self-heal off, then run the same command",
				ownership.WriterOf(r, "spec", "strategy"), r.Name)
		}
		d.strategy, err = replacementFor(r)
		return d, false, err
	}
	pinned, _ := l.rolloutOnlyServices()
	if len(pinned) > 0 {
		return decision{waitFor: "Argo Rollouts to unpin Service " + strings.Join(pinned, ", ")}, false, nil
	}
	return d, true, nil
}

// strategyReplacement is a Rollout that is to get the plainStrategy, with a text that shows the old one.
type strategyReplacement struct {
	rollout *pair.Rollout
	text    string
}

func replacementFor(r *pair.Rollout) (*strategyReplacement, error) {
	was, err := yaml.Marshal(struct {
		Strategy json.RawMessage `json:"strategy"`
	}{r.Spec.Strategy})
	if err != nil {
		return nil, stopf("the strategy of Rollout %s: %w", r.Name, err)
	}
	return &strategyReplacement{r, "unpin the Services of Rollout " + r.Name + " by replacing this with `canary: {}`:\n" + strings.TrimSpace(string(was))}, nil
}
