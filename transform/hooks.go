package transform

import (
	"fmt"
	"maps"
	"slices"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/hookspec"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
)

// earlierHook is an object that an earlier render added.
type earlierHook struct {
	// deployments are those that it names, if it is the Role.
	deployments []string
	rulesAt     manifest.Field
}

// wasAddedAsHook does not go by the label alone, which users put on objects of their own.
func wasAddedAsHook(o *manifest.Object, n manifest.Node) bool {
	return n.Get(label(pair.LabelHook)...).Text() == "true" && n.Get(annotation(hookspec.AnnotationHook)...).Exists() &&
		hookspec.Includes(pair.Group(o.APIVersion), o.Kind, o.Name)
}

func readEarlierHook(n manifest.Node) *earlierHook {
	hook := &earlierHook{rulesAt: n.Field("rules")}
	rules := n.Get("rules").Items()
	if len(rules) > 0 {
		hook.deployments = rules[0].Get("resourceNames").Texts()
	}
	return hook
}

func isEarlierHook(o *object) bool { return o.earlierHook != nil }

// isPostSyncHook also knows Helm's hooks, which Argo CD runs unless an object has one of its own.
func isPostSyncHook(annotations manifest.Node) bool {
	own := commaList(annotations.Get(hookspec.AnnotationHook).Text())
	if len(own) > 0 {
		return slices.Contains(own, hookspec.PostSync)
	}
	helm := commaList(annotations.Get("helm.sh/hook").Text())
	return slices.Contains(helm, "post-install") || slices.Contains(helm, "post-upgrade")
}

func (a *app) addsHooks() bool {
	return a.Options.Hooks != option.HooksNever && a.Options.HookImage != ""
}

// addHooks replaces the hooks of any earlier render, and reports whether it added some.
func (a *app) addHooks() (bool, error) {
	if !a.addsHooks() {
		if err := a.verifyEarlierHooks(); err != nil {
			return false, err
		}
		return false, a.verifyNoHooksNeeded()
	}
	for _, o := range a.where(isEarlierHook) {
		o.Remove()
	}
	sets := a.hookSets()
	for _, namespace := range slices.Sorted(maps.Keys(sets)) {
		documents, err := sets[namespace].Documents()
		if err != nil {
			return false, err
		}
		for _, text := range documents {
			a.stream.Append(text)
		}
	}
	return len(sets) > 0, nil
}

func (a *app) hookSets() map[string]*hookspec.Set {
	sets := map[string]*hookspec.Set{}
	postSync := a.wantsPostSync()
	for _, p := range a.pairs {
		if !p.changesCount() {
			continue
		}
		namespace := a.keyOf(p.object).namespace
		set := sets[namespace]
		if set == nil {
			set = &hookspec.Set{
				PostSync: postSync, MayBeRenamed: a.Function,
				Image: a.Options.HookImage, Timeout: a.Options.HookTimeout, PodTemplate: a.Options.HookPodTemplate,
			}
			sets[namespace] = set
		}
		// The hooks name a namespace only if a Deployment does, so that both land in the same one.
		if p.Namespace != "" {
			set.Namespace = p.Namespace
		}
		set.Deployments = append(set.Deployments, p.Name)
		if p.mode == pair.ModeMark {
			set.Marked = append(set.Marked, p.Name)
		}
	}
	return sets
}

// wantsPostSync avoids the hook where it can, because it makes the sync, and every later commit,
// wait until all of the application is Healthy.
func (a *app) wantsPostSync() bool {
	if a.Options.Hooks != option.HooksAuto {
		return a.Options.Hooks == option.HooksAlways
	}
	waitsAnyway := slices.ContainsFunc(a.objects, func(o *object) bool { return o.isPostSync && !isEarlierHook(o) })
	if waitsAnyway {
		return true
	}
	slow := slices.ContainsFunc(a.objects, func(o *object) bool { return isRollout(o) && o.rollout.slow })
	return !slow && slices.ContainsFunc(a.pairs, a.needsPostSync)
}

// needsPostSync reports whether a sync leaves pods that nothing else would drain. A stripped count
// is never raised, Argo Rollouts drains on revision 1, and take-over says that the controller runs.
func (a *app) needsPostSync(p *workloadPair) bool {
	hasNoOtherDrainer := p.drainer == pair.StanddownAlone && !a.Options.TakeOver
	return p.changesCount() && (p.mode == pair.ModeMark || hasNoOtherDrainer)
}

// verifyNoHooksNeeded refuses a render that adds no hooks only for want of hook-image, if it must have them.
func (a *app) verifyNoHooksNeeded() error {
	if a.Options.Hooks == option.HooksNever {
		return nil
	}
	for _, p := range a.pairs {
		switch {
		case !p.changesCount():
		case a.Options.Hooks != option.HooksAuto:
			return fmt.Errorf("option hooks is %s, but hook-image is not set; set it to standdown's image", a.Options.Hooks)
		case a.Plugin && p.mode == pair.ModeStrip:
			return p.Errorf(p.deployment.replicasAt, "without the PreSync hook, removing its count would drop it to 1 pod; "+
				"set STANDDOWN_HOOK_IMAGE on the sidecar or the parameter hook-image, or set hooks to never if you run `standdown claim` yourself")
		}
	}
	return nil
}

// verifyEarlierHooks refuses hooks that were left behind by a rename of their Deployment.
func (a *app) verifyEarlierHooks() error {
	hooks := a.where(isEarlierHook)
	if len(hooks) == 0 {
		return nil
	}
	present := map[key]bool{}
	for _, o := range a.where(isDeployment) {
		present[a.keyOf(o)] = true
	}
	for _, o := range hooks {
		for _, name := range o.earlierHook.deployments {
			if !present[key{a.keyOf(o).namespace, name}] {
				return o.Errorf(o.earlierHook.rulesAt, "this hook is for Deployment %s, which was renamed or removed after the hook was added; %s", name, hookspec.RenameRemedy)
			}
		}
	}
	return nil
}
