package repo

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/source"
)

// remote is a repository at a revision, or a chart at a version.
type remote struct{ url, chart, revision string }

// repository returns the checkout itself for one of its remotes, whatever the revision, and else fetches.
func (r *run) repository(home *checkout, url, revision string) (*checkout, error) {
	remotes, err := home.remotes()
	switch {
	case url == "":
		return nil, finding.Gap("its repoURL is empty; if a chart's values set it, commit the Application that gives them")
	case slices.Contains(remotes, urlKey(url)):
		return home, nil
	case err != nil && len(r.RepoURLs) == 0:
		return nil, fmt.Errorf("cannot tell whether %s is this checkout; name the checkout's URL with --repo-url: %w", url, err)
	case strings.HasPrefix(url, "oci://"):
		return nil, finding.Gap(url + " is an OCI artifact, which standdown does not read")
	case !r.Fetch:
		return nil, finding.Gap(url + " is not a remote of this checkout; pass --fetch, or --repo-url if it is this repository")
	case strings.ContainsAny(revision, "*<>=^~: "):
		return nil, finding.Gap(fmt.Sprintf("the revision %q of %s is a range of tags, which standdown does not resolve", revision, url))
	}
	return r.fetch(remote{url: url, revision: revision}, func(dir string) (string, error) {
		return dir, boundary.Clone(r.ctx, url, revision, dir)
	})
}

func (r *run) chart(s argocd.Source) (*checkout, error) {
	if !r.Fetch {
		return nil, finding.Gap(fmt.Sprintf("the chart %s is at %s; pass --fetch", s.Chart, s.RepoURL))
	}
	return r.fetch(remote{url: s.RepoURL, chart: s.Chart, revision: s.TargetRevision}, func(dir string) (string, error) {
		return source.PullChart(r.ctx, s.RepoURL, s.Chart, s.TargetRevision, dir)
	})
}

// fetch gets each remote once, into a directory that goes when the run ends.
func (r *run) fetch(what remote, get func(into string) (root string, err error)) (*checkout, error) {
	once, _ := r.fetched.LoadOrStore(what, sync.OnceValues(func() (*checkout, error) {
		dir, err := os.MkdirTemp("", "standdown-fetch-")
		if err != nil {
			return nil, err
		}
		r.temporary.Store(dir, nil)
		root, err := get(dir)
		return newCheckout(r.ctx, realPath(root), what.chart == "", nil), err
	}))
	return once.(func() (*checkout, error))()
}

func (r *run) removeFetched() {
	for dir := range r.temporary.Range {
		_ = os.RemoveAll(dir.(string))
	}
}
