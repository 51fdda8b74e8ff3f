// Package option has the one table of render options. Flags, the plugin's parameters, environment
// variables, the KRM function's config and the reference all come from it.
package option

import "time"

// Values of the hooks option.
const (
	HooksAuto    = "auto"
	HooksAlways  = "always"
	HooksPreSync = "presync"
	HooksNever   = "never"
)

// Values has a value for every option. Zero values stand for the defaults.
type Values struct {
	Transform Transform
	Source    Source
}

// Transform is the options that say what is done to the manifests.
type Transform struct {
	// Mode is "strip" or "mark".
	Mode string
	// TakeOver moves each Rollout's scaleDown to the Deployment's standdown/drain.
	TakeOver bool
	// Strict makes a warning fail the render.
	Strict bool
	// Namespace is that of the objects that name none.
	Namespace string
	// Hooks is "auto", "always", "presync" or "never".
	Hooks string
	// HookImage is standdown's own image. Without it there are no hooks.
	HookImage string
	// HookTimeout is how long PostSync waits.
	HookTimeout time.Duration
	// HookPodTemplate is a strategic merge patch, in YAML, for the hooks' pod template.
	HookPodTemplate string
}

// Source is the options that say how manifests are made from a directory.
type Source struct {
	// HelmBlock, KustomizeBlock and DirectoryBlock are the YAML of those blocks of spec.source.
	HelmBlock      string
	KustomizeBlock string
	DirectoryBlock string

	HelmReleaseName string
	HelmValueFiles  []string
	HelmValues      string
	HelmParameters  map[string]string
	HelmSkipCRDs    bool

	KustomizeImages       []string
	KustomizeComponents   []string
	KustomizeEnableHelm   bool
	KustomizeBuildOptions string

	DirectoryRecurse bool
	DirectoryInclude string
	DirectoryExclude string

	// Asked lists the kinds of source for which a single option, such as helm-values, was given.
	// Blocks and the environment do not count.
	Asked []Scope
	// Defaulted names the options whose value is the environment's, and so gives way to any that is given.
	Defaulted []string
}

// Scope says where an option applies.
type Scope string

// The scopes. All but Everywhere are kinds of source, which a filter does not have.
const (
	Everywhere Scope = "every render"
	Helm       Scope = "charts"
	Kustomize  Scope = "kustomizations"
	Directory  Scope = "directories"
)

// Type is the form of an option's value.
type Type string

// The types.
const (
	String   Type = "string"
	Bool     Type = "boolean"
	Duration Type = "duration"
	List     Type = "list"
	Map      Type = "map"
)

// Option is a row of the table.
type Option struct {
	Name    string
	Type    Type
	Default string
	// Choices are the only values, if there are any.
	Choices []string
	// IsYAML marks a string of YAML, which a KRM config may also give unquoted.
	IsYAML bool
	Scope  Scope
	Doc    string

	// isBlock marks a whole block of spec.source. Only its contents tell whether it chooses a kind of source.
	isBlock bool
	// field returns a pointer, of the Go type that goes with Type.
	field func(*Values) any
}
