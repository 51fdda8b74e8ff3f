package repo

import (
	"path/filepath"

	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/source"
)

// loadFrom also records the files that the unit has read.
func (r *run) loadFrom(u *unit, request source.Request, from *checkout) ([]manifest.File, error) {
	inputs, err := r.load(request)
	if from == u.checkout {
		u.reads = append(u.reads, r.filesRead(request, inputs)...)
		return inputs, err
	}
	// A fetched file is gone when the report is read, so its findings point at the unit.
	for i := range inputs {
		inputs[i].Locate = func(*manifest.Object, []string) manifest.Position { return u.at }
	}
	return inputs, err
}

// load still finds the Applications of a kustomization that cannot be built, as their files have them.
// Such a one often has a remote base that installs Argo CD, or a plugin that decrypts its secrets.
func (r *run) load(request source.Request) ([]manifest.File, error) {
	request.Checking = true
	inputs, err := source.Load(r.ctx, request)
	if err == nil || len(inputs) > 0 || request.Kind() != option.Kustomize {
		return inputs, err
	}
	for _, file := range r.closure(marker(realPath(request.Path))) {
		input := manifest.File{Name: r.display(file), Data: r.readText(file)}
		if declaresWithoutWorkload(input) {
			inputs = append(inputs, input)
		}
	}
	return inputs, err
}

func declaresWithoutWorkload(file manifest.File) bool {
	if !mayDeclareApplications(file.Data) {
		return false
	}
	var c contents
	err := c.scan([]manifest.File{file})
	return err == nil && !c.hasWorkload && len(c.declared) > 0
}

// filesRead is also right for a bundle whose render failed, and for one that a directory block overrules.
func (r *run) filesRead(request source.Request, inputs []manifest.File) []string {
	var files []string
	dir := realPath(request.Path)
	kind := request.Kind()
	switch {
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
