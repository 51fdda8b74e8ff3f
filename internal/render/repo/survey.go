package repo

import "path/filepath"

// survey is what a directory holds, as far as that shows without a render.
type survey struct {
	// bundles are the charts and kustomizations that no other includes, less the directory itself.
	bundles []*unit
	// loose are the files of Applications or pairs that belong to no bundle.
	loose []*unit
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
		switch file := filepath.Join(dir, name); {
		case isMarker(file):
			for _, inner := range r.bundle(file).uses {
				used[inner] = true
			}
			if marker(filepath.Dir(file)) == file {
				markers = append(markers, name)
			}
		case hasManifestExtension(name):
			files = append(files, name)
		}
	}
	for _, name := range markers {
		if file := filepath.Join(dir, name); !used[file] && !r.bundle(file).fragment && filepath.Dir(name) != "." {
			u := r.foundPath(c, filepath.Join(path, filepath.Dir(name)))
			u.is, u.topics = file, r.topicsOf(r.closure(file)...)
			s.bundles = append(s.bundles, u)
		}
	}
	for _, name := range files {
		if file := identity(filepath.Join(dir, name)); !used[file] && r.topicsOf(file) != (topics{}) {
			if u := r.looseFile(c, filepath.Join(path, name), file); u.topics != (topics{}) {
				s.loose = append(s.loose, u)
			}
		}
	}
	return s, nil
}
