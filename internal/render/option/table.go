package option

import "github.com/standdown/standdown/internal/pair"

// Table lists every option.
var Table = []Option{
	{
		Name: "mode", Type: String, Default: pair.ModeStrip, Choices: []string{pair.ModeStrip, pair.ModeMark}, Scope: Everywhere,
		Doc:   "strip removes a managed Deployment's replicas; mark keeps them and adds a label for an ignore rule",
		field: func(v *Values) any { return &v.Transform.Mode },
	},
	{
		Name: "take-over", Type: Bool, Default: "false", Scope: Everywhere,
		Doc:   "turn scaleDown into never, so that standdown's controller alone drains",
		field: func(v *Values) any { return &v.Transform.TakeOver },
	},
	{
		Name: "strict", Type: Bool, Default: "false", Scope: Everywhere,
		Doc:   "fail the render on a warning",
		field: func(v *Values) any { return &v.Transform.Strict },
	},
	{
		Name: "namespace", Type: String, Scope: Everywhere,
		Doc:   "namespace of the objects that name none; in the plugin, the destination's by default",
		field: func(v *Values) any { return &v.Transform.Namespace },
	},
	{
		Name: "hooks", Type: String, Default: HooksAuto, Choices: []string{HooksAuto, HooksAlways, HooksPreSync, HooksNever}, Scope: Everywhere,
		Doc:   "which hooks to add; auto adds PostSync only where nothing else would drain, or the app has one already",
		field: func(v *Values) any { return &v.Transform.Hooks },
	},
	{
		Name: "hook-image", Type: String, Scope: Everywhere,
		Doc:   "standdown's image, for the hook Jobs; without it there are no hooks",
		field: func(v *Values) any { return &v.Transform.HookImage },
	},
	{
		Name: "hook-timeout", Type: Duration, Default: "2m", Scope: Everywhere,
		Doc:   "how long PostSync waits for a drain before it lets the sync end",
		field: func(v *Values) any { return &v.Transform.HookTimeout },
	},
	{
		Name: "hook-pod-template", Type: String, IsYAML: true, Scope: Everywhere,
		Doc:   "strategic merge patch, in YAML, for the hooks' pod template, whose container is called standdown",
		field: func(v *Values) any { return &v.Transform.HookPodTemplate },
	},
	{
		Name: "helm", Type: String, IsYAML: true, Scope: Helm, isBlock: true,
		Doc:   "the YAML of an Application's spec.source.helm, such as valueFiles: [eu.yaml]",
		field: func(v *Values) any { return &v.Source.HelmBlock },
	},
	{
		Name: "helm-release-name", Type: String, Scope: Helm,
		Doc:   "name of the Helm release; in the plugin, the Application's by default",
		field: func(v *Values) any { return &v.Source.HelmReleaseName },
	},
	{
		Name: "helm-value-files", Type: List, Scope: Helm,
		Doc:   "value files, from the chart's directory or, after a leading /, the repository's root",
		field: func(v *Values) any { return &v.Source.HelmValueFiles },
	},
	{
		Name: "helm-values", Type: String, IsYAML: true, Scope: Helm,
		Doc:   "values in YAML, which override the value files",
		field: func(v *Values) any { return &v.Source.HelmValues },
	},
	{
		Name: "helm-parameters", Type: Map, Scope: Helm,
		Doc:   "single values as for helm --set, which override all others",
		field: func(v *Values) any { return &v.Source.HelmParameters },
	},
	{
		Name: "helm-skip-crds", Type: Bool, Default: "false", Scope: Helm,
		Doc:   "leave out the chart's crds directory",
		field: func(v *Values) any { return &v.Source.HelmSkipCRDs },
	},
	{
		Name: "kustomize", Type: String, IsYAML: true, Scope: Kustomize, isBlock: true,
		Doc:   "the YAML of an Application's spec.source.kustomize, such as namePrefix: eu-",
		field: func(v *Values) any { return &v.Source.KustomizeBlock },
	},
	{
		Name: "kustomize-images", Type: List, Scope: Kustomize,
		Doc:   "image overrides as for kustomize edit set image",
		field: func(v *Values) any { return &v.Source.KustomizeImages },
	},
	{
		Name: "kustomize-components", Type: List, Scope: Kustomize,
		Doc:   "components to add, from the kustomization's directory",
		field: func(v *Values) any { return &v.Source.KustomizeComponents },
	},
	{
		Name: "kustomize-enable-helm", Type: Bool, Default: "false", Scope: Kustomize,
		Doc:   "inflate the kustomization's helmCharts",
		field: func(v *Values) any { return &v.Source.KustomizeEnableHelm },
	},
	{
		Name: "kustomize-build-options", Type: String, Scope: Kustomize,
		Doc:   "flags for kustomize build, as in Argo CD's kustomize.buildOptions: --enable-helm, --load-restrictor, --reorder, --enable-managedby-label, --helm-kube-version and --helm-api-versions",
		field: func(v *Values) any { return &v.Source.KustomizeBuildOptions },
	},
	{
		Name: "directory", Type: String, IsYAML: true, Scope: Directory, isBlock: true,
		Doc:   "the YAML of an Application's spec.source.directory, such as recurse: true",
		field: func(v *Values) any { return &v.Source.DirectoryBlock },
	},
	{
		Name: "directory-recurse", Type: Bool, Default: "false", Scope: Directory,
		Doc:   "read subdirectories too",
		field: func(v *Values) any { return &v.Source.DirectoryRecurse },
	},
	{
		Name: "directory-include", Type: String, Scope: Directory,
		Doc:   "read only the files whose relative path matches this glob",
		field: func(v *Values) any { return &v.Source.DirectoryInclude },
	},
	{
		Name: "directory-exclude", Type: String, Scope: Directory,
		Doc:   "skip the files whose relative path matches this glob",
		field: func(v *Values) any { return &v.Source.DirectoryExclude },
	},
}
