package simulation

import (
	"errors"
	"fmt"
	"maps"
	"time"
)

const (
	kindDeployment = "Deployment"
	kindRollout    = "Rollout"
	// policyMinimum is the least count that the replica policy lets a Deployment have.
	policyMinimum = 2
)

var errPolicy = errors.New("the replica policy refuses it")

// conflictError is a server-side apply that would change a field of another manager's.
type conflictError struct{ owner string }

func (e conflictError) Error() string { return "conflict with " + e.owner }

// object is what a Deployment and a Rollout have in common.
type object struct {
	kind, name string
	// uid is 0 until the object is created.
	uid        int
	generation int64
	created    time.Duration
	content
	lastApplied content
	// notes are the annotations that standdown's webhook has added.
	notes   map[string]string
	entries entries
}

func newObject(kind, name string) object {
	return object{kind: kind, name: name, content: nothing, lastApplied: nothing}
}

func (o object) String() string { return o.kind + " " + o.name }

func (o object) sameBody(other object) bool {
	return o.content == other.content && o.lastApplied == other.lastApplied && maps.Equal(o.notes, other.notes)
}

// defaulted fills in a Deployment's count. A Rollout's is left to its controller.
func (o object) defaulted() object {
	if o.kind == kindDeployment && o.count == absent {
		o.count = 1
	}
	return o
}

// updated is the outcome of an update or a patch, whose manager takes the fields that it changes.
func (o object) updated(name string, to object, now time.Duration) object {
	to = to.defaulted()
	changed := o.differences(to.content)
	if o.lastApplied != to.lastApplied {
		changed |= lastAppliedField
	}
	if changed == 0 {
		return to
	}
	to.entries = o.entries.without(changed)
	own := to.entries.of(manager{name: name})
	own.owns |= changed & (to.stated() | lastAppliedField)
	own.at = now
	to.entries = to.entries.put(own)
	return to
}

// applied is the outcome of a server-side apply.
func (o object) applied(name string, manifest content, force bool, now time.Duration) (object, error) {
	own := o.entries.of(manager{name: name, applies: true})
	others := o.entries.put(entry{manager: own.manager})
	changed := o.differences(manifest) & manifest.stated()
	if owners := others.owners(changed); len(owners) > 0 && !force {
		return o, conflictError{owners[0].name}
	}
	dropped := own.owns &^ manifest.stated()
	for _, e := range others {
		dropped &^= e.owns
	}
	to := o
	to.content = o.with(changed|dropped, manifest)
	own.owns = manifest.stated()
	if to.content != o.content {
		own.at = now
	}
	to.entries = others.without(changed).put(own)
	return to.defaulted(), nil
}

// request is a write that has been through the field manager, and comes to admission.
type request struct {
	incoming object
	// manager is the one that the request names. A replace and Argo Rollouts name none.
	manager string
	dryRun  bool
}

// admit returns what the API server would store.
func (w *world) admit(live object, r request) (object, error) {
	if live.kind != kindDeployment {
		return r.incoming, nil
	}
	stored := r.incoming
	if w.guarding() {
		stored = w.standdown.admit(live, r)
	}
	if w.policy && stored.count < policyMinimum {
		return live, errPolicy
	}
	return stored, nil
}

// write creates or updates an object.
func (w *world) write(who string, live *object, r request) error {
	stored, err := w.admit(*live, r)
	if err != nil {
		return err
	}
	if stored.count != r.incoming.count {
		w.logf("%s asks for %d on %s, and is held back at %d", who, r.incoming.count, live, stored.count)
	}
	w.store(who, live, stored)
	return nil
}

func (w *world) store(who string, live *object, to object) {
	if live.sameBody(to) && live.entries.sameOwners(to.entries) {
		return
	}
	if live.uid == 0 {
		to.uid, to.created = w.nextUID(), w.now
	}
	// A Deployment's annotations count toward its generation, and a Rollout's do not.
	if live.content != to.content || (live.kind == kindDeployment && !live.sameBody(to)) {
		to.generation++
	}
	if w.log != nil {
		w.logf("%s writes %s: %s", who, live, describeWrite(*live, to))
	}
	*live = to
	w.objectChanged(live)
}

// scale is an update through /scale, which no webhook or policy sees. A Scale leaves out a count of
// 0, so that has no owner. And a Scale with no owner is not tracked, so its next count has none either.
func (w *world) scale(name string, live *object, count int32) {
	if live.count == count {
		return
	}
	to := *live
	to.count, to.entries = count, live.entries.without(countField)
	if count > 0 && len(live.entries.owners(countField)) > 0 {
		to.entries = to.entries.put(entry{manager: manager{name: name, scales: true}, owns: countField})
	}
	w.store(name, live, to)
}

// applyScale is a forced apply through /scale. It owns even a 0, which it never shares.
func (w *world) applyScale(name string, live *object, count int32) {
	to := *live
	to.count = count
	if count != live.count || count == 0 {
		to.entries = live.entries.without(countField)
	}
	to.entries = to.entries.put(entry{manager: manager{name: name, applies: true, scales: true}, owns: countField})
	w.store(name, live, to)
}

// releaseScale is an apply through /scale with no count. A 0 stays, and so does a count that is shared.
func (w *world) releaseScale(name string, live *object) {
	to := *live
	to.entries = live.entries.put(entry{manager: manager{name: name, applies: true, scales: true}})
	w.store(name, live, to)
}

// edit is an update by a program that has just read the object.
func (w *world) edit(name string, live *object, change func(*content)) error {
	to := *live
	change(&to.content)
	return w.write(name, live, request{incoming: live.updated(name, to, w.now)})
}

func describeWrite(from, to object) string {
	text := fmt.Sprintf("count %d", to.count)
	if from.count != to.count && from.uid != 0 {
		text = fmt.Sprintf("count %d → %d", from.count, to.count)
	}
	for _, e := range to.entries.owners(countField) {
		text += ", owned by " + e.name
	}
	if from.template != to.template {
		text += fmt.Sprintf(", release %d", to.template)
	}
	if !maps.Equal(from.notes, to.notes) {
		text += fmt.Sprint(", ", to.notes)
	}
	return text
}
