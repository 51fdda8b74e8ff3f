package repo

import (
	"errors"
	"path/filepath"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// survey is what a directory has, as far as that shows without a render.
type survey struct {
	// bundles are the charts and kustomizations that no other includes, less the directory itself.
	bundles []*unit
	// loose are the files of Applications or pairs that belong to no bundle.
	loose []*unit
	// forOtherTools are the files that only another tool can make manifests of.
	forOtherTools []*unit
}

func (r *run) survey(c *checkout, path string) (s survey, err error) {
	dir := realPath(path)
	names, err := c.list(dir)
	if err != nil {
		return s, err
	}
	used := map[string]bool{}
	var markers, files []string
	for _, name := range names {
		file := filepath.Join(dir, name)
		switch {
		case (isMarker(file) || hasManifestExtension(name)) && !within(c.root, realPath(file)):
			err = errors.Join(err, boundary.Tree{Root: c.root}.Outside(filepath.Join(path, name)))
		case isMarker(file):
			for _, inner := range r.bundle(file).uses {
				used[inner] = true
			}
			if marker(filepath.Dir(file)) == file {
				markers = append(markers, name)
			}
		default:
			files = append(files, name)
		}
	}
	for _, name := range markers {
		file := filepath.Join(dir, name)
		if !used[file] && !r.bundle(file).fragment && filepath.Dir(name) != "." {
			u := r.foundPath(c, filepath.Join(path, filepath.Dir(name)))
			u.standsFor = file
			u.topics = r.topicsOf(r.closure(file)...)
			s.bundles = append(s.bundles, u)
		}
	}
	for _, name := range files {
		r.surveyFile(&s, c, filepath.Join(path, name), used)
	}
	return s, err
}

// surveyFile adds a file to a survey, if it matters and no bundle uses it.
func (r *run) surveyFile(s *survey, c *checkout, name string, used map[string]bool) {
	reason := r.otherTool(name)
	if reason == "" && !hasManifestExtension(name) {
		return
	}
	file := identity(name)
	switch {
	case used[file]:
	case reason != "":
		u := r.notCoveredPath(c, name, reason)
		u.standsFor = file
		s.forOtherTools = append(s.forOtherTools, u)
	case r.topicsOf(file) != topics{}:
		u := r.looseFile(c, name, file)
		if u.topics != (topics{}) {
			s.loose = append(s.loose, u)
		}
	}
}

// looseFile reads a file that nobody has said is a manifest: it may be a page of documentation, or a template.
func (r *run) looseFile(c *checkout, name, file string) *unit {
	u := r.pathUnit(c, name)
	u.standsFor = file
	u.isLoose = true
	text := r.readText(file)
	err := u.scan([]manifest.File{{Name: name, Data: text}})
	u.topics = topics{applications: len(u.declared) > 0, workloadRef: u.hasWorkloadRef}
	if err == nil || !meansManifest(text) {
		return u
	}
	u.topics = r.topicsOf(file)
	if mayBeTemplate(text) {
		err = errors.Join(finding.Gap("it may be a template for another tool"), err)
	}
	u.record(err)
	return u
}
