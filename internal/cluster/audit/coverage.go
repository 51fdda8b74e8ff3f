package audit

import (
	"fmt"

	"github.com/standdown/standdown/internal/cluster/gitops"
	"github.com/standdown/standdown/internal/cluster/paste"
	"github.com/standdown/standdown/internal/cluster/scope"
)

// Coverage is what is installed for one Deployment.
type Coverage struct {
	Guard, Controller Protector
	// LeftOutBy is an install whose scope leaves the Deployment out, if no other has it in scope.
	LeftOutBy Install
}

// Protector is the guard or the controller.
type Protector struct {
	Active gitops.Answer
	// Detail is a sentence on why one that is installed is not active, or why that is not known.
	Detail string
	// Mode and Install are set if it is active.
	Mode    scope.Mode
	Install Install
}

// Install is a running install. The zero value is none.
type Install struct {
	// Home is the namespace of its lease.
	Home   string
	Pause  scope.Pause
	DryRun bool
	// IgnoresModeLabel says that it does not read a namespace's labels.
	IgnoresModeLabel bool
}

func (p Protector) broken() bool    { return p.Active == gitops.No && p.Detail != "" }
func (p Protector) enforces() bool  { return p.Active == gitops.Yes && p.Mode == scope.Enforce }
func (p Protector) keepsPods() bool { return p.Active == gitops.Yes && p.Mode.KeepsPods() }

// acting returns whichever of the guard and the controller has the mode that does more, if either is active.
func (c Coverage) acting() (Protector, bool) {
	if c.Guard.Active == gitops.Yes && (c.Controller.Active != gitops.Yes || c.Guard.Mode <= c.Controller.Mode) {
		return c.Guard, true
	}
	return c.Controller, c.Controller.Active == gitops.Yes
}

// mode is Enforce where no install is known, since that is what the commands and the hooks do.
func (c Coverage) mode() scope.Mode {
	p, active := c.acting()
	switch {
	case active:
		return p.Mode
	case c.LeftOutBy.Home != "":
		return scope.Outside
	default:
		return scope.Enforce
	}
}

// modeName is "" where no install is known.
func (c Coverage) modeName() string {
	_, active := c.acting()
	if !active && c.LeftOutBy.Home == "" {
		return ""
	}
	return c.mode().String()
}

// belowEnforce reports whether the mode is observe or protect, in which standdown only says what it would do to a count.
func (c Coverage) belowEnforce() bool { return c.mode() == scope.Observe || c.mode() == scope.Protect }

// install is the one that sets the mode.
func (c Coverage) install() Install {
	if p, active := c.acting(); active {
		return p.Install
	}
	return c.LeftOutBy
}

// pauseNote is "" if the install is not paused.
func (c Coverage) pauseNote(commands paste.Commands) string {
	i := c.install()
	resume := commands.Standdown(i.Home, "resume")
	switch {
	case i.Pause == scope.Uninstalling:
		return "standdown is ready to be uninstalled, and does nothing. To keep it, run " + resume + "."
	case i.Pause == scope.Paused && c.mode() != scope.Outside:
		return "standdown is paused, and only finishes what it began. To end the pause, run " + resume + "."
	default:
		return ""
	}
}

// Note says whether the guard is in force. It is for a status that has no pair to show.
func (c Coverage) Note(commands paste.Commands) string {
	note := c.pauseNote(commands)
	if note != "" {
		return note
	}
	switch {
	case c.Guard.enforces():
		return "The guard is in force."
	case c.Guard.Active == gitops.Yes:
		return fmt.Sprintf("The guard answers, in the mode %s.", c.Guard.Mode)
	default:
		return c.Guard.note("The guard", "in force")
	}
}

// note is "" unless the protector is broken, or may be.
func (p Protector) note(name, working string) string {
	switch {
	case p.broken():
		return fmt.Sprintf("%s is installed, but not %s. %s", name, working, p.Detail)
	case p.Active == gitops.Unknown && p.Detail != "":
		return fmt.Sprintf("%s may or may not be %s. %s", name, working, p.Detail)
	default:
		return ""
	}
}
