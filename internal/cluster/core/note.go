package core

import (
	"cmp"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// The note is the annotation in which the guard tells the controller what count a deploy tool asked for.
// An annotation is part of the write itself, while a write to the status would make the writer's own conflict.

// NoteOf returns what the guard last saw a deploy tool ask of a Deployment at 0, if it has a note that can be read.
func NoteOf(o metav1.Object) (AskedCount, bool) {
	var a AskedCount
	if json.Unmarshal([]byte(o.GetAnnotations()[pair.AnnotationHeldReplicas]), &a) != nil {
		return AskedCount{}, false
	}
	return a, true
}

func askedInNote(d *appsv1.Deployment) AskedCount {
	a, _ := NoteOf(d)
	return a
}

// asksForZeroAgain reports whether a deploy tool's manifest has the 0 that the Deployment is at already.
func (in input) asksForZeroAgain(w Write) bool {
	if w.from() != 0 || w.to() != 0 || !ownership.IsDeployTool(w.Incoming, w.tool()) || renderedStripped(w.Incoming) {
		return false
	}
	serverSide := slices.ContainsFunc(w.Incoming.ManagedFields, func(e ownership.Entry) bool { return e.Manager == w.Manager && ownership.IsApply(e) })
	applied, clientSide := LastAppliedCount(w.Incoming)
	switch {
	case w.tool() == ownership.ArgoCDReplace:
		// A replace that left the count out would have made it 1.
		return true
	case serverSide:
		return sharesCount(w.Incoming, w.Manager)
	case w.Manager == ownership.Helm:
		// Helm 3 sends any count that differs from the live one, and a 1 for one that it has dropped.
		asked := in.lastAsked(w)
		return asked.Writer == ownership.Helm && asked.Replicas > 1
	default:
		return clientSide && applied == 0
	}
}

// lastAsked goes by the note first, which the controller may not have read yet.
func (in input) lastAsked(w Write) AskedCount {
	if w.Creates() {
		return AskedCount{}
	}
	return cmp.Or(askedInNote(w.Live), in.standby.Asked)
}

// note leaves the count that a deploy tool asked for where the controller finds it.
func (in input) note(w Write, stored *appsv1.Deployment) {
	last := in.lastAsked(w)
	ask := AskedCount{Replicas: w.to(), Writer: w.Writer(), At: in.now, Short: in.Available() < in.Desired()}
	if w.Creates() && !in.rolloutsAutoscaled() {
		ask.Short = ask.Short || in.Desired() < w.to()
	}
	if w.to() == 0 {
		ask.Writer = w.tool()
	}
	ask.DespiteRule = w.to() > 0 && ownership.IsArgoCD(ask.Writer) && ownership.OwnedBy(w.Subject(), isStanddown)
	same := last.known() && last.Replicas == ask.Replicas
	quickRepeat := ask.At.Sub(last.At) < in.Grace && ask.DespiteRule == last.DespiteRule
	switch {
	case w.DryRun && ownership.IsArgoCD(ask.Writer) && (ask.Replicas == 0 || !last.known()):
		// Argo CD can show a dry run's answer as a diff, and sends the write whatever the answer is.
		return
	case same && (w.DryRun || ask.Replicas == 0 || quickRepeat):
		// A repeated 0 keeps the time of the first, and a quick repeat makes no new generation.
		if noted, has := w.Live.Annotations[pair.AnnotationHeldReplicas]; has {
			metav1.SetMetaDataAnnotation(&stored.ObjectMeta, pair.AnnotationHeldReplicas, noted)
			return
		}
		if w.DryRun {
			return
		}
	case w.DryRun:
		// Flux sends a write only if its dry run differs from the live object. With no time, the answer to one count is always the same.
		ask = AskedCount{Replicas: ask.Replicas, Writer: ask.Writer}
	}
	setNote(stored, ask)
}

func setNote(stored *appsv1.Deployment, ask AskedCount) {
	// A struct of plain values and a time always encodes.
	note, _ := json.Marshal(ask)
	metav1.SetMetaDataAnnotation(&stored.ObjectMeta, pair.AnnotationHeldReplicas, string(note))
}
