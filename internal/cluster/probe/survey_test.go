package probe

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/standdown/standdown/internal/cluster/scope"
	"github.com/standdown/standdown/internal/pair"
)

var (
	now  = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	shop = &metav1.ObjectMeta{Namespace: "shop", Labels: map[string]string{"team": "shop"}}
	gold = map[string]labels.Set{"shop": {"name": "shop", "tier": "gold"}}
)

const (
	fresh   = 14 * time.Second
	expired = 15 * time.Second
)

// leaseOf is the lease of a controller in the namespace "ops" that last renewed it so long ago.
func leaseOf(settings scope.Settings, age time.Duration) coordinationv1.Lease {
	return *Leases{Settings: settings, WatchedSince: func() time.Time { return now }}.annotate(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "standdown"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("pod"), LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: now.Add(-age)}},
	})
}

func installs(leases ...coordinationv1.Lease) []Install { return installsOf(leases, now) }

func TestAControllerCountsWhileItHoldsALeaseThatCoversTheDeployment(t *testing.T) {
	givenUp, unscoped := leaseOf(scope.Settings{}, 0), leaseOf(scope.Settings{}, 0)
	givenUp.Spec.HolderIdentity, unscoped.Annotations = new(""), nil
	forbidden := Finding{State: Unknown, Detail: "You may not list."}
	for name, c := range map[string]struct {
		survey Survey
		want   Finding
	}{
		"none":                    {Survey{}, Finding{State: Absent}},
		"for all":                 {Survey{installs: installs(leaseOf(scope.Settings{}, fresh))}, Finding{State: Active}},
		"for its team":            {Survey{installs: installs(leaseOf(scope.Settings{Namespace: "shop", Selector: "team in (shop)"}, fresh))}, Finding{State: Active}},
		"for another namespace":   {Survey{installs: installs(leaseOf(scope.Settings{Namespace: "bank"}, fresh))}, Finding{State: Absent}},
		"for another team":        {Survey{installs: installs(leaseOf(scope.Settings{Selector: "team=bank"}, fresh))}, Finding{State: Absent}},
		"for its tier":            {Survey{installs: installs(leaseOf(scope.Settings{NamespaceSelector: "tier=gold"}, fresh))}, Finding{State: Active}},
		"for another tier":        {Survey{installs: installs(leaseOf(scope.Settings{NamespaceSelector: "tier=tin"}, fresh))}, Finding{State: Absent}},
		"a lease left behind":     {Survey{installs: installs(leaseOf(scope.Settings{}, expired), leaseOf(scope.Settings{Selector: "team=bank"}, fresh))}, Finding{State: Absent}},
		"an unreadable selector":  {Survey{installs: installs(leaseOf(scope.Settings{Selector: "team in"}, fresh))}, Finding{State: Unknown}},
		"expired":                 {Survey{installs: installs(leaseOf(scope.Settings{}, expired))}, Finding{State: Inactive, Detail: "ops/standdown"}},
		"given up":                {Survey{installs: installs(givenUp)}, Finding{State: Inactive, Detail: "ops/standdown"}},
		"one of two runs":         {Survey{installs: installs(leaseOf(scope.Settings{}, expired), leaseOf(scope.Settings{}, fresh))}, Finding{State: Active}},
		"no scope on the lease":   {Survey{installs: installs(unscoped)}, Finding{State: Unknown, Detail: "does not say what it covers"}},
		"forbidden":               {Survey{installsUnread: forbidden}, forbidden},
		"forbidden, and one down": {Survey{installsUnread: forbidden, installs: installs(leaseOf(scope.Settings{}, expired))}, forbidden},
		"forbidden, and one runs": {Survey{installsUnread: forbidden, installs: installs(leaseOf(scope.Settings{}, fresh))}, Finding{State: Active}},
	} {
		c.survey.namespaces = gold
		if got := c.survey.Controller(shop); got.State != c.want.State || !strings.Contains(got.Detail, c.want.Detail) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAGuardCountsWhereItIsCalledAndItsControllerLooks(t *testing.T) {
	guardFor := func(namespace string, objects labels.Set, state State) guard {
		return guard{Finding: Finding{State: state}, home: "ops", namespaces: labels.Set{"name": namespace}.AsSelector(), objects: objects.AsSelector()}
	}
	inForce, unreached := guardFor("shop", nil, Active), guardFor("shop", nil, Inactive)
	bank := scope.Settings{Selector: "team=bank"}
	elsewhere := leaseOf(bank, fresh)
	elsewhere.Namespace = "bank"
	for name, c := range map[string]struct {
		survey Survey
		want   State
	}{
		"none":                       {Survey{}, Absent},
		"in force":                   {Survey{guards: []guard{inForce}}, Active},
		"unreached":                  {Survey{guards: []guard{unreached}}, Inactive},
		"one of two is in force":     {Survey{guards: []guard{inForce, unreached}}, Active},
		"for another namespace":      {Survey{guards: []guard{guardFor("bank", nil, Active)}}, Absent},
		"for other objects":          {Survey{guards: []guard{guardFor("shop", labels.Set{"team": "bank"}, Active)}}, Absent},
		"its selector leaves it out": {Survey{guards: []guard{inForce}, installs: installs(leaseOf(bank, fresh))}, Absent},
		"an earlier selector did":    {Survey{guards: []guard{inForce}, installs: installs(leaseOf(bank, expired), leaseOf(scope.Settings{}, fresh))}, Active},
		"a second lease covers it":   {Survey{guards: []guard{inForce}, installs: installs(leaseOf(bank, fresh), leaseOf(scope.Settings{}, fresh))}, Active},
		"somebody else's selector":   {Survey{guards: []guard{inForce}, installs: installs(elsewhere)}, Active},
		"its mode may not be read":   {Survey{guards: []guard{inForce}, installsUnread: Finding{State: Unknown}}, Unknown},
		"forbidden":                  {Survey{guardsUnread: Finding{State: Unknown}}, Unknown},
	} {
		c.survey.namespaces = gold
		if got := c.survey.Guard(shop); got.State != c.want {
			t.Errorf("%s: got %+v, want the state %d", name, got, c.want)
		}
	}
}

func TestTheModeOfADeploymentAndWhoLeavesItOut(t *testing.T) {
	paused := func(value string) coordinationv1.Lease {
		lease := leaseOf(scope.Settings{}, fresh)
		lease.Annotations[pair.AnnotationPaused] = value
		return lease
	}
	older := leaseOf(scope.Settings{}, fresh)
	delete(older.Annotations, annotationMode)
	for name, c := range map[string]struct {
		lease       coordinationv1.Lease
		label, want string
	}{
		"the install's":               {leaseOf(scope.Settings{Mode: "protect"}, fresh), "", "protect"},
		"the label's":                 {leaseOf(scope.Settings{Mode: "observe"}, fresh), "enforce", "enforce"},
		"a label that is not read":    {leaseOf(scope.Settings{Namespace: "shop"}, fresh), "observe", "enforce"},
		"an older version":            {older, "observe", "enforce"},
		"paused":                      {paused("true"), "enforce", "observe"},
		"paused by hand":              {paused(""), "", "observe"},
		"about to be uninstalled":     {paused("uninstall"), "enforce", "outside"},
		"excluded":                    {leaseOf(scope.Settings{ExcludeNamespaces: []string{"shop"}}, fresh), "", "outside"},
		"excluded by one that is off": {leaseOf(scope.Settings{ExcludeNamespaces: []string{"shop"}}, expired), "", "none"},
		"another namespace's own":     {leaseOf(scope.Settings{Namespace: "ops"}, fresh), "", "none"},
	} {
		s := Survey{installs: installs(c.lease), namespaces: map[string]labels.Set{"shop": {pair.LabelMode: c.label}}}
		found, got := s.Controller(shop), "none"
		_, leftOut := s.LeftOutBy(shop)
		switch {
		case leftOut:
			got = "outside"
		case found.State == Active:
			got = found.Mode.String()
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
