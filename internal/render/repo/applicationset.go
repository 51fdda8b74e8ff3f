package repo

import (
	"encoding/json"
	"strings"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/repo/appset"
)

func (r *run) setUnit(parent *unit, d declared) *unit {
	u := declaredUnit(parent, d.Kind, d.Name, d.at)
	u.livesIn = parent.ownCluster()
	// Of a set that cannot be expanded, the template may still tell where its Applications go.
	var set struct {
		Spec struct {
			Template struct {
				Spec struct{ Destination argocd.Destination }
			}
		}
	}
	_ = json.Unmarshal(d.data, &set)
	u.setDestination(set.Spec.Template.Spec.Destination, u.livesIn)
	for _, part := range []*string{&u.cluster, &u.namespace} {
		if strings.Contains(*part, "{{") {
			*part = ""
		}
	}
	u.read = func() { r.expand(u, d.data) }
	return u
}

func (r *run) expand(u *unit, data []byte) {
	// Sets are expanded before their Applications are counted. A parent's patch may give a set twice.
	if r.generated.Load() > 2*appset.MaxApplications {
		u.record(appset.ErrTooMany)
		return
	}
	apps, problems := appset.Expand(r.ctx, data, func(url, revision string) (appset.Tree, error) {
		from, err := r.repository(u.checkout, url, revision)
		if err != nil {
			return appset.Tree{}, err
		}
		files, err := from.files()
		return appset.Tree{Root: from.root, Files: files}, err
	})
	r.generated.Add(int64(len(apps)))
	u.generated = apps
	if len(apps)+len(problems) == 0 {
		u.record(finding.Gap("it generates no Application from this checkout"))
	}
	for _, problem := range problems {
		u.record(problem)
	}
}
