// Package scope says which pairs an install looks after, and how far it goes for each.
package scope

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/standdown/standdown/internal/pair"
)

// Mode is how far standdown goes for a pair.
type Mode int

// The modes, from the one that does most to the one that does least. In each of them, standdown finishes what it began in another.
const (
	// Enforce hands over and keeps pods, and drains, holds back and restores counts.
	Enforce Mode = iota
	// Protect hands over and keeps pods, and only says what it would do to counts.
	Protect
	// Observe only says what it would do.
	Observe
	// Outside is the mode of a pair that is not in scope.
	Outside
)

var modeNames = [...]string{"enforce", "protect", "observe", "outside"}

func (m Mode) String() string { return modeNames[m] }

// Settable are the modes that a user can choose.
var Settable = []Mode{Observe, Protect, Enforce}

// ParseMode reads a mode that a user can choose. An empty name is Enforce, and a wrong one gives Observe with the error.
func ParseMode(name string) (Mode, error) {
	if name == "" {
		return Enforce, nil
	}
	for _, mode := range Settable {
		if name == mode.String() {
			return mode, nil
		}
	}
	return Observe, fmt.Errorf("the mode %q is not observe, protect or enforce", name)
}

// KeepsPods reports whether the mode hands over and keeps.
func (m Mode) KeepsPods() bool { return m == Enforce || m == Protect }

// Settings are a scope as the user wrote it. The zero value enforces everywhere.
type Settings struct {
	// Namespace is the only one in scope, if it is set.
	Namespace         string
	ExcludeNamespaces []string
	// NamespaceSelector and Selector are label selectors, of namespaces and of Deployments.
	NamespaceSelector, Selector string
	Mode                        string
	// DryRun puts every pair in scope in Observe.
	DryRun bool
}

// Pause is what a person has told a running install. It is the value of an annotation on its lease.
type Pause string

// The pauses.
const (
	NotPaused Pause = ""
	// Paused puts every pair in scope in Observe.
	Paused Pause = "true"
	// Uninstalling puts every pair Outside.
	Uninstalling Pause = "uninstall"
)

// Scope is Settings that have been checked.
type Scope struct {
	Settings
	Pause Pause

	mode                    Mode
	namespaces, deployments labels.Selector
}

// New checks the settings.
func New(settings Settings) (Scope, error) {
	mode, modeErr := ParseMode(settings.Mode)
	namespaces, namespacesErr := parseSelector(settings.NamespaceSelector)
	deployments, deploymentsErr := parseSelector(settings.Selector)
	s := Scope{Settings: settings, mode: mode, namespaces: namespaces, deployments: deployments}
	return s, errors.Join(modeErr, namespacesErr, deploymentsErr)
}

func parseSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return labels.Nothing(), fmt.Errorf("label selector %q: %w", text, err)
	}
	return selector, nil
}

// InstallMode is the mode of a namespace that has no label for it.
func (s Scope) InstallMode() Mode {
	if s.Pause != NotPaused || s.DryRun {
		return Observe
	}
	return s.mode
}

// Deployments is the selector of the Deployments in scope.
func (s Scope) Deployments() labels.Selector { return s.deployments }

// CoversNamespace reports whether a namespace with these labels is in scope.
func (s Scope) CoversNamespace(name string, namespaceLabels labels.Set) bool {
	named := s.Namespace == "" || s.Namespace == name
	return named && !slices.Contains(s.ExcludeNamespaces, name) && s.namespaces.Matches(namespaceLabels)
}

// ModeOf returns the mode of a Deployment.
func (s Scope) ModeOf(namespace string, namespaceLabels, deploymentLabels labels.Set) Mode {
	if s.Pause == Uninstalling || !s.CoversNamespace(namespace, namespaceLabels) || !s.deployments.Matches(deploymentLabels) {
		return Outside
	}
	label := namespaceLabels[pair.LabelMode]
	if s.Pause != NotPaused || s.DryRun || label == "" {
		return s.InstallMode()
	}
	// A misspelt label gives Observe: whoever wrote it did not want the install's mode.
	mode, _ := ParseMode(label)
	return mode
}
