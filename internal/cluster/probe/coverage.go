package probe

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/standdown/standdown/internal/cluster/scope"
)

// Guard says whether a guard is in force for a Deployment.
func (s *Survey) Guard(d metav1.Object) Finding {
	best := s.guardsUnread
	for _, g := range s.guards {
		if !g.objects.Matches(labels.Set(d.GetLabels())) {
			continue
		}
		switch {
		case s.namespacesUnread.State == Unknown:
			best = best.better(s.namespacesUnread)
		case g.namespaces.Matches(s.namespaces[d.GetNamespace()]):
			best = best.better(s.withinScope(g, d))
		}
	}
	return best
}

// withinScope is what a guard whose webhook is called for a Deployment does for it, as its lease tells.
func (s *Survey) withinScope(g guard, d metav1.Object) (best Finding) {
	hasLease := false
	for _, i := range s.installs {
		if i.Home != g.home || !i.ScopeKnown {
			continue
		}
		hasLease = true
		mode := s.modeOf(i, d)
		if mode != scope.Outside {
			best = best.better(Finding{State: g.State, Detail: g.Detail, Mode: mode, Install: i})
		}
	}
	switch {
	case hasLease:
		return best
	case g.State == Active && s.installsUnread.State == Unknown:
		// It answers the probe in every mode, so only its lease could tell the mode.
		return s.installsUnread
	default:
		return g.Finding
	}
}

// Controller says whether a controller that has a Deployment in its scope holds its lease.
func (s *Survey) Controller(d metav1.Object) Finding {
	best := s.installsUnread
	for _, i := range s.installs {
		best = best.better(s.controllerOf(i, d))
	}
	return best
}

func (s *Survey) controllerOf(i Install, d metav1.Object) Finding {
	switch {
	case !i.ScopeKnown && i.Running:
		return Finding{State: Unknown, Detail: fmt.Sprintf("The controller in the namespace %s is an older version, which does not say what it covers.", i.Home)}
	case !i.ScopeKnown || (i.Scope.Namespace != "" && i.Scope.Namespace != d.GetNamespace()):
		return Finding{}
	case s.ReadsNamespaces(i) && s.namespacesUnread.State == Unknown:
		return s.namespacesUnread
	}
	mode := s.modeOf(i, d)
	switch {
	case mode == scope.Outside:
		return Finding{}
	case i.Running:
		return Finding{State: Active, Mode: mode, Install: i}
	default:
		return Finding{State: Inactive, Detail: fmt.Sprintf("No controller holds the lease %s. Check the pods in that namespace.", i)}
	}
}

// LeftOutBy returns a running install whose scope leaves a Deployment out, unless any other may have it in scope.
// A controller that a namespace runs for itself says nothing about other namespaces.
func (s *Survey) LeftOutBy(d metav1.Object) (Install, bool) {
	if s.Controller(d).State != Absent || s.Guard(d).State != Absent {
		return Install{}, false
	}
	var candidates []Install
	for _, i := range s.installs {
		if !i.Running {
			continue
		}
		switch {
		case i.Scope.Namespace == d.GetNamespace():
			return i, true
		case i.Scope.Namespace != i.Home:
			candidates = append(candidates, i)
		}
	}
	if len(candidates) == 0 {
		return Install{}, false
	}
	return candidates[0], true
}

// HasInScope reports whether an install's settings put a Deployment in its scope, whatever its pause is.
func (s *Survey) HasInScope(i Install, d metav1.Object) bool {
	i.Scope.Pause = scope.NotPaused
	return i.ScopeKnown && s.modeOf(i, d) != scope.Outside
}

// Installs returns those that the survey could read.
func (s *Survey) Installs() []Install { return s.installs }

func (s *Survey) modeOf(i Install, d metav1.Object) scope.Mode {
	var namespaceLabels labels.Set
	if s.ReadsNamespaces(i) {
		namespaceLabels = s.namespaces[d.GetNamespace()]
	}
	return i.Scope.ModeOf(d.GetNamespace(), namespaceLabels, d.GetLabels())
}

// ReadsNamespaces reports whether an install heeds a namespace's labels. A controller for one namespace has no right to read them.
func (s *Survey) ReadsNamespaces(i Install) bool {
	guarded := slices.ContainsFunc(s.guards, func(g guard) bool { return g.home == i.Home })
	return !i.Outdated && (guarded || i.Scope.Namespace == "" || i.Scope.NamespaceSelector != "")
}
