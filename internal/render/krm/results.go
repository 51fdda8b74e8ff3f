package krm

import (
	"sync"

	"sigs.k8s.io/kustomize/kyaml/fn/framework"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/transform"
)

// origins has the file that each item says it came from.
type origins struct {
	lock  sync.Mutex
	paths map[yaml.ResourceIdentifier]string
}

func (s *origins) record(o *manifest.Object, n manifest.Node) {
	path := n.Get("metadata", "annotations", kioutil.PathAnnotation).Text()
	if path == "" {
		return
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	// The items come in any order, and of two with one name the same must win each time.
	id := identifier(o.APIVersion, o.Kind, o.Namespace, o.Name)
	s.paths[id] = max(s.paths[id], path)
}

func identifier(apiVersion, kind, namespace, name string) yaml.ResourceIdentifier {
	return yaml.ResourceIdentifier{
		TypeMeta: yaml.TypeMeta{APIVersion: apiVersion, Kind: kind},
		NameMeta: yaml.NameMeta{Namespace: namespace, Name: name},
	}
}

var severities = map[finding.Severity]framework.Severity{finding.Warning: framework.Warning, finding.Note: framework.Info}

func (s *origins) results(rendered transform.Result) framework.Results {
	var all framework.Results
	for _, f := range rendered.Findings {
		id := identifier(f.Object.APIVersion, f.Object.Kind, f.Object.Namespace, f.Object.Name)
		r := &framework.Result{Message: f.Message + "; " + f.Remedy, Severity: severities[f.Severity], ResourceRef: &id, Tags: map[string]string{"finding": f.Name}}
		if path := s.paths[id]; path != "" {
			r.File = &framework.File{Path: path}
		}
		all = append(all, r)
	}
	if rendered.Hooks {
		all = append(all, &framework.Result{Message: HooksNotice, Severity: framework.Info})
	}
	return all
}
