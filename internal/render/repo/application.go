package repo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/repo/argo"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
)

// Options of kustomize build that argocd-cm may set for every Application.
const (
	enableHelm      = "--enable-helm"
	loadAnywhere    = "--load-restrictor LoadRestrictionsNone"
	allBuildOptions = enableHelm + " " + loadAnywhere
)

// readApplication goes on after a source that cannot be read, since the others may hold a pair.
func (r *run) readApplication(u *unit) {
	sources := u.app.Spec.AllSources()
	if len(sources) == 0 {
		u.note(argo.NotCovered("it has no source"))
	}
	for _, s := range sources {
		if !s.OnlyLendsFiles() {
			u.add(r.loadSource(u, s))
		}
	}
	u.finish(r.optionsFor(u))
	if len(u.failures) > 0 {
		// One broken file fails a directory. The Applications in its other files are still followed.
		u.reads = slices.DeleteFunc(u.reads, func(file string) bool { return !isMarker(file) })
	}
}

func (r *run) optionsFor(u *unit) transform.Options {
	options := r.Values.Transform
	options.Namespace = u.namespace
	return options
}

// loadSource renders a source as the repo server would, or the plugin before it transforms.
func (r *run) loadSource(u *unit, s argo.Source) (transform.Request, error) {
	result := transform.Request{Options: r.optionsFor(u)}
	request, from, err := r.sourceRequest(u, s)
	if err != nil {
		return result, err
	}
	if plugin := request.Spec.Plugin; plugin != nil {
		values, err := resolvePlugin(request)
		if err != nil {
			return result, err
		}
		result.Options, result.Plugin = values.Transform, true
		result.Options.Namespace = cmp.Or(values.Transform.Namespace, u.namespace)
		request.Refs, request.BuildOptions = nil, ""
		request.Options, request.Namespace, request.Plugin = values.Source, result.Options.Namespace, r.adopting
	}
	result.Inputs, err = r.load(request)
	if from != u.checkout {
		// Nobody can open a file that was fetched.
		for i := range result.Inputs {
			result.Inputs[i].Locate = func(*manifest.Object, []string) manifest.Position { return u.at }
		}
	} else {
		u.reads = append(u.reads, r.filesRead(request, result.Inputs)...)
	}
	return result, err
}

// load still finds the Applications of a kustomization that cannot be built, as their files have them.
// Such a one often has a remote base that installs Argo CD, or a plugin that decrypts its secrets.
func (r *run) load(request source.Request) ([]manifest.File, error) {
	inputs, err := source.Load(r.ctx, request)
	if err == nil || len(inputs) > 0 || request.Kind() != option.Kustomize {
		return inputs, err
	}
	for _, file := range r.closure(marker(realPath(request.Path))) {
		input, holder := manifest.File{Name: r.display(file), Data: readText(file)}, &unit{}
		if applicationKind().Match(input.Data) && holder.scan([]manifest.File{input}) == nil && !holder.hasWorkload && len(holder.declared) > 0 {
			inputs = append(inputs, input)
		}
	}
	return inputs, err
}

func resolvePlugin(request source.Request) (option.Values, error) {
	spec := request.Spec
	switch name := spec.Plugin.Name; {
	case spec.Helm != nil || spec.Kustomize != nil || spec.Directory != nil:
		return option.Values{}, errors.New("Argo CD refuses a source with plugin beside helm, kustomize or directory, in an .argocd-source.yaml too") //nolint:staticcheck // A name.
	case name == "":
		return option.Values{}, argo.NotCovered("it is rendered by a plugin that Argo CD discovers")
	case name != option.PluginName:
		return option.Values{}, argo.NotCovered("it is rendered by the plugin " + name)
	}
	return spec.Plugin.Resolve(request.Getenv)
}

func (r *run) sourceRequest(u *unit, s argo.Source) (request source.Request, from *checkout, err error) {
	if s.Chart != "" {
		s.Path = ""
		from, err = r.chart(s)
	} else {
		from, err = r.repository(u.checkout, s.RepoURL, s.TargetRevision)
	}
	if err != nil {
		return request, nil, err
	}
	dir := filepath.Join(from.root, s.Path)
	switch {
	case filepath.IsAbs(s.Path) || !within(from.root, realPath(dir)):
		return request, nil, fmt.Errorf("the path %s is absolute, or leads outside the repository", s.Path)
	case isInEmptyDir(dir):
		return request, nil, argo.NotCovered(fmt.Sprintf("the path %s is in an empty directory; if that is a submodule, run git submodule update --init", s.Path))
	case isDir(dir):
	case from == u.checkout && !from.isAt(s.TargetRevision):
		return request, nil, argo.NotCovered(fmt.Sprintf("the path %s is not in the checkout; check out the revision %s", s.Path, s.TargetRevision))
	default:
		return request, nil, fmt.Errorf("the path %s is not a directory of the repository", s.Path)
	}
	request = source.Request{
		Path: dir, Root: from.root, Name: u.name, Namespace: u.namespace, Offline: !r.Fetch,
		// argocd-cm is often not in the repository, and these only let more kustomizations build.
		BuildOptions: allBuildOptions,
	}
	if from == u.checkout {
		request.Path = r.display(dir)
	}
	// Outside Argo CD's own namespace, which nothing names, an Application's name has its namespace in front.
	if qualified := u.app.Metadata.Namespace + "_" + u.name; isFile(filepath.Join(dir, ".argocd-source-"+qualified+".yaml")) {
		request.Name = qualified
	}
	if s.Spec, err = s.Overridden(request.Path, request.Name); err != nil {
		return request, nil, err
	}
	request.Spec, request.Getenv = s.Spec, r.buildEnvironment(u, s, request.Name, from)
	request.Refs, err = r.refs(u)
	return request, from, err
}

// refs has the root of each source that others may take files from, or "" for one that is not at hand.
func (r *run) refs(u *unit) (map[string]string, error) {
	roots := map[string]string{}
	for _, s := range u.app.Spec.AllSources() {
		if s.Ref == "" {
			continue
		}
		roots[s.Ref] = ""
		if from, err := r.repository(u.checkout, s.RepoURL, s.TargetRevision); err == nil {
			roots[s.Ref] = from.root
		} else if !errors.As(err, new(argo.NotCovered)) {
			return nil, err
		}
	}
	return roots, nil
}

// buildEnvironment has Argo CD's variables, and takes those of the cluster and the sidecar from the user's.
func (r *run) buildEnvironment(u *unit, s argo.Source, name string, from *checkout) func(string) string {
	return func(variable string) string {
		switch own, isOwn := strings.CutPrefix(variable, "ARGOCD_APP_"); {
		case variable == "KUBE_API_VERSIONS" && r.adopting:
			// The plugin assumes none, and both forms have to be given the same.
			return cmp.Or(os.Getenv(variable), "argoproj.io/v1alpha1,argoproj.io/v1alpha1/Rollout")
		case strings.HasPrefix(variable, option.PluginEnvPrefix):
			return pluginVariable(s.Plugin, variable)
		case !isOwn:
			return os.Getenv(variable)
		case strings.HasPrefix(own, "REVISION"):
			revision := cmp.Or(from.revision(), s.TargetRevision)
			length := map[string]int{"REVISION": len(revision), "REVISION_SHORT": 7, "REVISION_SHORT_8": 8}[own]
			return revision[:min(length, len(revision))]
		default:
			return map[string]string{
				"NAME": name, "NAMESPACE": u.namespace, "PROJECT_NAME": u.app.Spec.Project,
				"SOURCE_REPO_URL": s.RepoURL, "SOURCE_PATH": s.Path, "SOURCE_TARGET_REVISION": s.TargetRevision,
			}[own]
		}
	}
}

func pluginVariable(plugin *option.Plugin, variable string) (value string) {
	if plugin != nil {
		for _, entry := range plugin.Env {
			if option.PluginEnvPrefix+entry.Name == variable {
				value = entry.Value
			}
		}
	}
	return value
}

// filesRead is also right for a bundle whose render failed, and for one that a directory block overrules.
func (r *run) filesRead(request source.Request, inputs []manifest.File) []string {
	var files []string
	dir := realPath(request.Path)
	switch kind := request.Kind(); {
	case kind == option.Helm:
		files = r.closure(filepath.Join(dir, chartFile))
	case kind == option.Kustomize && marker(dir) != "":
		files = r.closure(marker(dir))
	}
	for _, input := range inputs {
		files = append(files, identity(input.Name))
	}
	return files
}

// display names a path from the working directory, unless the user gave an absolute one.
func (r *run) display(path string) string {
	if relative, err := filepath.Rel(r.workingDir, path); err == nil && !r.absolute {
		return relative
	}
	return path
}
