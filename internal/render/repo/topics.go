package repo

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/standdown/standdown/internal/render/manifest"
)

// topics is what files speak of. It spares the work of rendering those that cannot matter.
type topics struct {
	// applications includes Flux's Kustomizations and HelmReleases.
	applications bool
	workloadRef  bool
}

func (t topics) with(other topics) topics {
	return topics{t.applications || other.applications, t.workloadRef || other.workloadRef}
}

func (r *run) topicsOf(files ...string) (all topics) {
	for _, file := range files {
		t, known := r.topics[file]
		if !known {
			t = topicsIn(file, r.readText(file))
			r.topics[file] = t
		}
		all = all.with(t)
	}
	return all
}

func topicsIn(name string, text []byte) topics {
	if filepath.Ext(name) == ".tgz" {
		return topics{workloadRef: archiveHasWorkloadRef(text)}
	}
	return topics{mayDeclareApplications(text), hasWorkloadRef(text)}
}

// applicationKind also finds the community's chart that makes Applications from its values.
var applicationKind = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)kind["']?\s*:\s*["']?Application(Set)?\b|name["']?\s*:\s*["']?argocd-apps\b`)
})

var fluxType = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`apiVersion["']?\s*:\s*["']?(helm|kustomize)\.toolkit\.fluxcd\.io/`)
})

// mayDeclareApplications looks for a word first, which is far quicker than an expression.
func mayDeclareApplications(text []byte) bool {
	return bytes.Contains(text, []byte("argoproj")) && applicationKind().Match(text) ||
		bytes.Contains(text, []byte("toolkit.fluxcd.io")) && fluxType().Match(text)
}

// hasWorkloadRef does not count the Rollout's CRD, which has the word too.
func hasWorkloadRef(text []byte) bool {
	for document := range bytes.SplitSeq(text, []byte("\n---")) {
		if bytes.Contains(document, []byte("workloadRef")) && !bytes.Contains(document, []byte("CustomResourceDefinition")) {
			return true
		}
	}
	return false
}

// archiveHasWorkloadRef looks into a packaged chart. One that is broken is for the render to refuse.
func archiveHasWorkloadRef(data []byte) bool {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return false
	}
	archive := tar.NewReader(io.LimitReader(unzipped, manifest.MaxBytes))
	for {
		header, err := archive.Next()
		if err != nil {
			return false
		}
		text, _ := io.ReadAll(archive)
		if strings.Contains(header.Name, "/templates/") && hasWorkloadRef(text) {
			return true
		}
	}
}
