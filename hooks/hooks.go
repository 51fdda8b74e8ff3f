// Package hooks is what the PreSync and PostSync Jobs do.
package hooks

import "time"

// Options say what a hook works on.
type Options struct {
	// Namespace holds the Deployments.
	Namespace string
	// Deployments are the names of the managed Deployments.
	Deployments []string
	// Marked are those of them whose count stays in the manifest. Only PreSync reads it.
	Marked []string
	// Timeout is how long PostSync waits for a pair before it relaxes.
	Timeout time.Duration
}

// Result is what a hook did about one Deployment.
type Result struct {
	Deployment string
	// Summary says in one line what was done, or why not.
	Summary string
	// Unsafe says that the sync must not go on, because it could shrink this Deployment.
	Unsafe bool
}
