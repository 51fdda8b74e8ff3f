package repo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
)

// Options of kustomize build that argocd-cm may set for every Application.
const (
	enableHelm      = "--enable-helm"
	loadAnywhere    = "--load-restrictor LoadRestrictionsNone"
	allBuildOptions = enableHelm + " " + loadAnywhere
)

// readApplication goes on after a source that cannot be read, since the others may have a pair.
func (r *run) readApplication(u *unit) {
	sources := u.app.Spec.AllSources()
	if len(sources) == 0 {
		u.record(finding.Gap("it has no source"))
	}
	for _, s := range sources {
		if !s.OnlyLendsFiles() {
			u.add(r.loadSource(u, s))
		}
	}
	r.finishDeployed(u)
}

func (r *run) finishDeployed(u *unit) {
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
func (r *run) loadSource(u *unit, s argocd.Source) (transform.Request, error) {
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
		result.Plugin = true
		result.Options = values.Transform
		result.Options.Namespace = cmp.Or(values.Transform.Namespace, u.namespace)
		// A plugin sees neither the other sources nor argocd-cm.
		request.Refs, request.BuildOptions = nil, ""
		request.Options = values.Source
		request.Namespace = result.Options.Namespace
		request.Plugin = r.adopting
	}
	result.Inputs, err = r.loadFrom(u, request, from)
	return result, err
}

func resolvePlugin(request source.Request) (option.Values, error) {
	spec := request.Spec
	name := spec.Plugin.Name
	switch {
	case spec.Helm != nil || spec.Kustomize != nil || spec.Directory != nil:
		return option.Values{}, errors.New("Argo CD refuses a source with plugin beside helm, kustomize or directory, in an .argocd-source.yaml too") //nolint:staticcheck // A name.
	case name == "":
		return option.Values{}, finding.Gap("it is rendered by a plugin that Argo CD discovers")
	case name != option.PluginName:
		return option.Values{}, finding.Gap("it is rendered by the plugin " + name)
	}
	return spec.Plugin.Resolve(request.Getenv)
}

// locate finds a source on disk, or fetches it, and starts the request for its render.
func (r *run) locate(u *unit, s argocd.Source) (request source.Request, from *checkout, err error) {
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
		return request, nil, finding.Gap(fmt.Sprintf("the path %s is in an empty directory; if that is a submodule, run git submodule update --init", s.Path))
	case isDir(dir):
	case from == u.checkout && !from.isAt(s.TargetRevision):
		return request, nil, finding.Gap(fmt.Sprintf("the path %s is not in the checkout; check out the revision %s", s.Path, s.TargetRevision))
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
	return request, from, nil
}

// sourceRequest adds to locate all that Argo CD gives a source.
func (r *run) sourceRequest(u *unit, s argocd.Source) (request source.Request, from *checkout, err error) {
	spec, err := specOf(s)
	if err != nil {
		return request, nil, err
	}
	if request, from, err = r.locate(u, s); err != nil {
		return request, nil, err
	}
	// Outside Argo CD's own namespace, which nothing names, an Application's name has its namespace in front.
	qualified := u.app.Metadata.Namespace + "_" + u.name
	if isFile(filepath.Join(request.Path, ".argocd-source-"+qualified+".yaml")) {
		request.Name = qualified
	}
	if request.Spec, err = spec.Overridden(from.root, request.Path, request.Name); err != nil {
		return request, nil, err
	}
	request.Getenv = r.buildEnvironment(u, s, request.Spec.Plugin, request.Name, from)
	request.Refs, err = r.refs(u)
	return request, from, err
}

// specOf reads the blocks that say how a source is rendered.
func specOf(s argocd.Source) (spec source.Spec, err error) {
	// It was decoded from JSON, so it can be encoded.
	data, _ := json.Marshal(s)
	if err := argocd.Unmarshal(data, &spec); err != nil {
		return spec, fmt.Errorf("not a valid Application: spec.source.%w", err)
	}
	return spec, nil
}

// refs has the root of each source that others may take files from, or "" for one that is not at hand.
func (r *run) refs(u *unit) (map[string]string, error) {
	roots := map[string]string{}
	for _, s := range u.app.Spec.AllSources() {
		if s.Ref == "" {
			continue
		}
		roots[s.Ref] = ""
		from, err := r.repository(u.checkout, s.RepoURL, s.TargetRevision)
		if err == nil {
			roots[s.Ref] = from.root
		} else if !errors.As(err, new(finding.Gap)) {
			return nil, err
		}
	}
	return roots, nil
}
