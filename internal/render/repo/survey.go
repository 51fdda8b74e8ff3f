package repo

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/repo/argo"
)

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
		case slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)):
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

// declaredKind finds the kind of a document that cannot be parsed, but not one that is quoted in a text.
var declaredKind = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^kind:\s*["']?|"kind"\s*:\s*")(\w+)`)
})

// looseFile reads a file that nobody has said is a manifest: it may be a page of documentation, or a template.
func (r *run) looseFile(c *checkout, name, file string) *unit {
	u := r.pathUnit(c, name)
	u.is, u.isLoose = file, true
	text := readText(file)
	err := u.scan([]manifest.File{{Name: name, Data: text}})
	if u.topics = (topics{len(u.declared) > 0, u.hasWorkloadRef}); err == nil {
		return u
	}
	for _, kind := range declaredKind().FindAllSubmatch(text, -1) {
		switch string(kind[1]) {
		case argo.KindApplication, argo.KindApplicationSet:
			u.topics.applications = r.topicsOf(file).applications
		case "Rollout":
			u.topics.workloadRef = r.topicsOf(file).workloadRef
		}
	}
	if mayBeTemplate(text) {
		err = errors.Join(argo.NotCovered("it may be a template for another tool"), err)
	}
	u.note(err)
	return u
}

func mayBeTemplate(text []byte) bool {
	return bytes.Contains(text, []byte("{{")) || bytes.Contains(text, []byte("{%")) || bytes.Contains(text, []byte("${"))
}

// isForAnotherTool recognises a file such as package.json, in a directory that Argo CD is not known
// to render. A broken manifest is none of those, unless templates are expected.
func isForAnotherTool(file manifest.File, orTemplate bool) bool {
	file.Optional = false
	if new(unit).scan([]manifest.File{file}) == nil {
		return false
	}
	return !declaredKind().Match(file.Data) || !bytes.Contains(file.Data, []byte("apiVersion")) || orTemplate && mayBeTemplate(file.Data)
}

// declared is an Application or an ApplicationSet among the objects of a render.
type declared struct {
	*manifest.Object
	at   manifest.Position
	data []byte
}

// scan notes what the walk needs of a render's objects.
func (u *unit) scan(files []manifest.File) error {
	type seen struct {
		*manifest.Object
		kindAt         manifest.Field
		hasWorkloadRef bool
	}
	_, objects, err := manifest.Parse(files, func(o *manifest.Object, n manifest.Node) (seen, error) {
		return seen{o, n.Field("kind"), n.Get("spec", "workloadRef").Exists()}, nil
	})
	if err != nil {
		return err
	}
	for _, o := range objects {
		u.objects = append(u.objects, o.Object)
		switch group := pair.Group(o.APIVersion); {
		case group == pair.GroupArgo && (o.Kind == argo.KindApplication || o.Kind == argo.KindApplicationSet):
			data, err := o.JSON()
			if err != nil {
				return err
			}
			u.declared = append(u.declared, declared{o.Object, o.Position(o.kindAt), data})
		case group == pair.GroupArgo && o.Kind == "AppProject":
		case group == pair.GroupArgo && o.Kind == "Rollout", group == pair.GroupApps && o.Kind == "Deployment":
			u.hasContent, u.hasWorkload, u.hasWorkloadRef = true, true, u.hasWorkloadRef || o.hasWorkloadRef
		default:
			u.hasContent = true
		}
	}
	return nil
}
