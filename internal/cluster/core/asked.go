package core

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/standdown/standdown/internal/cluster/ownership"
	"github.com/standdown/standdown/internal/pair"
)

// AskedCount is a count that a deploy tool gave the Deployment. Its JSON is a stored format.
type AskedCount struct {
	Replicas int32     `json:"replicas"`
	Writer   string    `json:"writer"`
	At       time.Time `json:"at"`
	// Short says that the Rollouts had fewer pods than they wanted when it came, or than it asked for in a creation.
	Short bool `json:"short,omitempty"`
	// DespiteRule says that Argo CD sent it while the ignore rule hid the count, so the app has no RespectIgnoreDifferences.
	DespiteRule bool `json:"despiteRule,omitempty"`
}

func (a AskedCount) known() bool       { return a.Writer != "" }
func (a AskedCount) isZeroCount() bool { return a.known() && a.Replicas == 0 }

func askedBy(replicas int32, tool ownership.Entry) AskedCount {
	return AskedCount{Replicas: replicas, Writer: tool.Manager, At: ownership.TimeOf(tool)}
}

// askedOnDeployment returns the count that the Deployment itself shows git to want, or none. certain is false
// for a 0 from Argo CD over a 0, which under RespectIgnoreDifferences is only the live value.
func (in input) askedOnDeployment() (ask AskedCount, certain bool) {
	d, recorded := in.Deployment, in.standby.Asked
	tool, deployed := ownership.LastDeploy(d)
	if count, stripped := StrippedCount(d); stripped && deployed {
		return askedBy(count, tool), true
	}
	writer, _ := ownership.WriterEntry(d)
	toolOwns := ownership.FromManifest(d, writer) && !ownership.OwnedBy(d, isOursOrDrainer)
	note := askedInNote(d)
	applied, hasApplied := LastAppliedCount(d)
	// Helm and server-side applies keep no last-applied count, so one on their objects is left over.
	hasApplied = hasApplied && !ownership.IsApply(tool) && tool.Manager != ownership.Helm
	statesZero := in.Replicas() == 0 && (sharesCount(d, tool.Manager) || (hasApplied && applied == 0))
	// The guard sees no write to a Deployment that is in no pair, so its note can outlive a later count, or the count's removal.
	// A count from another writer may be a backup's, which brought the note with it.
	afterNote := func(e ownership.Entry) bool {
		return e.Manager == note.Writer && ownership.TimeOf(e).After(note.At.Add(in.longGrace()))
	}
	zeroDropped := note.isZeroCount() && afterNote(tool) && ownership.ShowsWholeManifest(tool) && !statesZero
	if (toolOwns && afterNote(writer)) || zeroDropped {
		note = AskedCount{}
	}
	switch {
	case toolOwns && in.Replicas() > 0:
		ask = askedBy(in.Replicas(), writer)
		ask.DespiteRule = in.undidDrain(ask)
		return ask, true
	case in.Replicas() > 0 && sharesCount(d, tool.Manager) && !ownership.OwnedBy(d, ownership.HidesFromGit):
		// Its apply had the count that a restore had set.
		return askedBy(in.Replicas(), tool), true
	case note.known() && !note.At.Before(recorded.At):
		return note, note.Replicas > 0 || !ownership.IsArgoCD(note.Writer)
	case toolOwns:
		return askedBy(0, writer), true
	case statesZero:
		return askedBy(0, tool), !ownership.IsArgoCD(tool.Manager)
	case hasApplied && applied > 0 && !recorded.known():
		return AskedCount{Replicas: applied, Writer: cmp.Or(tool.Manager, ownership.UnknownWriter)}, true
	case in.Replicas() > 0 && !recorded.known() && ownership.OwnedBy(d, isRestore) && !in.onHold():
		// A restore took the field, and the record of git's count went with that way back. This is all that is left of it.
		return AskedCount{Replicas: in.Replicas(), Writer: ownership.UnknownWriter}, true
	default:
		return AskedCount{}, false
	}
}

// updateAsked brings git's count in the record up to date. Nothing else writes it.
func (t *stepper) updateAsked() {
	ask, certain := t.askedOnDeployment()
	believed := certain || t.believesArgoZero(ask)
	before := t.standby.Asked
	if !ask.known() || !believed || (ask.Replicas == 0 && t.oldZeroLanded()) {
		return
	}
	t.standby.Asked = ask
	if ask.Replicas == before.Replicas {
		return
	}
	t.standby.Raised = AskedCount{}
	// A Deployment that was created anew has no earlier count to compare with, so the guard's note has to tell.
	raised := ask.Replicas > before.Replicas && (before.known() || ask.Short)
	switch {
	case raised && ask == askedInNote(t.Deployment):
		t.standby.Raised = ask
	case raised && ask.Replicas == t.Replicas():
		// It was stored, under a hold or while the guard was away, and a drain must not take it back.
		t.standby.Needed = ask.Replicas
	}
}

// withAskedUpdated returns the input as it will be once the controller has seen git's last count.
func (in input) withAskedUpdated() input {
	t := stepper{input: in}
	t.updateAsked()
	return t.input
}

func isRestore(e ownership.Entry) bool { return e.Manager == pair.RestoreFieldManager }

func isOursOrDrainer(e ownership.Entry) bool { return ownership.IsDrainer(e) || isRestore(e) }

// sharesCount reports whether a manager's last server-side apply had the count in it.
func sharesCount(d *appsv1.Deployment, manager string) bool {
	return ownership.OwnedBy(d, func(e ownership.Entry) bool {
		return e.Manager == manager && ownership.IsApply(e) && e.Subresource == ""
	})
}

// LastAppliedCount returns the count in the manifest of the last client-side apply.
func LastAppliedCount(o metav1.Object) (int32, bool) {
	var manifest struct {
		Spec struct{ Replicas *int32 }
	}
	if json.Unmarshal([]byte(o.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &manifest) != nil || manifest.Spec.Replicas == nil {
		return 0, false
	}
	return *manifest.Spec.Replicas, true
}

// StrippedCount returns the count that a render took out of the manifest.
func StrippedCount(o metav1.Object) (int32, bool) {
	count, err := strconv.ParseInt(o.GetAnnotations()[pair.AnnotationDeclaredReplicas], 10, 32)
	return int32(count), err == nil && count >= 0
}

func labelledManaged(o metav1.Object) bool { return o.GetLabels()[pair.LabelManaged] == "true" }

// renderedStripped reports whether the Deployment's manifest went through a render in strip mode.
func renderedStripped(d *appsv1.Deployment) bool { return labelledManaged(d) && !marked(d) }
