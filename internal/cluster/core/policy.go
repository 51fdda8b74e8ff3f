package core

import (
	"cmp"
	"time"
)

// What the zero windows of a Policy stand for.
const (
	DefaultGrace = 5 * time.Second
	// DefaultStepInterval gives an autoscaler time to see the load of one step, and to start pods for it.
	DefaultStepInterval   = 2 * time.Minute
	DefaultScaleStandsFor = 30 * time.Minute
	defaultSlowSync       = time.Minute
)

// Policy is what a caller may change about the rules.
type Policy struct {
	// WhenServing drains beside a later revision that is not Healthy but has all its pods available.
	WhenServing bool
	// IgnoreContest drains although another writer will undo it, or a person has scaled the Deployment.
	IgnoreContest bool
	// IgnoreSize drains although the Rollouts want fewer pods than the Deployment has.
	IgnoreSize bool
	// Restores keeps the Standby record and acts on it. It is for a caller that watches all the time:
	// one that only looks now and then would wake what was put to rest long ago.
	Restores bool
	// Guarded says that the webhooks are served, without which no pod can be handed over or kept.
	Guarded bool
	// Follower is a replica without the lease. It does all but drain.
	Follower bool
	// LeaveUnpaired keeps no pod of a Deployment that is in no pair, not even for the grace.
	LeaveUnpaired bool
	// Install names the caller in its records, so that it can tell them from another install's.
	Install string
	// WatchedSince is when this install began to watch without a break, or zero if it always has.
	WatchedSince time.Time

	// Grace is the time in which two writes count as one sync's.
	Grace time.Duration
	// SlowSync is how long after a restore a 0 from Argo CD may still be the one that its sync read before.
	SlowSync time.Duration
	// StepInterval is the least time between two steps, and how long new pods are blocked before an old one goes.
	StepInterval time.Duration
	// ScaleStandsFor is how long a person's scale is left alone.
	ScaleStandsFor time.Duration
}

func (p Policy) withDefaults() Policy {
	p.Grace = cmp.Or(p.Grace, DefaultGrace)
	p.SlowSync = cmp.Or(p.SlowSync, defaultSlowSync)
	p.StepInterval = cmp.Or(p.StepInterval, DefaultStepInterval)
	p.ScaleStandsFor = cmp.Or(p.ScaleStandsFor, DefaultScaleStandsFor)
	return p
}

// longGrace stands in for the grace where taking two writes for separate syncs would cost pods.
func (p Policy) longGrace() time.Duration { return 3 * p.Grace }
