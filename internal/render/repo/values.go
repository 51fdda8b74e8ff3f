package repo

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// recordUnusedValues is for a chart that nothing gave values to, and that has a pair or declares Applications.
func (r *run) recordUnusedValues(u *unit) {
	if !isChart(u.standsFor) || u.topics == (topics{}) || len(u.failures) > 0 {
		return
	}
	const pass = "; name it, and pass the values that it is deployed with to --helm-value-files"
	files := r.otherValueFiles(u)
	switch {
	case u.topics.workloadRef && !u.hasWorkloadRef && len(u.children) == 0 && u.isWhole():
		u.record(finding.Gap("its own values leave out a Rollout with a workloadRef" + pass))
	case u.topics.applications && len(u.children) == 0 && u.isWhole():
		u.record(finding.Gap("its own values leave out its Applications" + pass))
	case len(files) > 0:
		u.record(finding.Gap("it was rendered with its own values only, and not with " + finding.Some(files, 3) + pass))
	}
}

// otherValueFiles lists those in a chart's directory, which are told by their name or by a key of the chart's own.
func (r *run) otherValueFiles(u *unit) (files []string) {
	dir := filepath.Dir(u.standsFor)
	own := r.topLevelKeys(filepath.Join(dir, "values.yaml"))
	// The render has said what cannot be listed.
	names, _ := u.checkout.list(dir)
	for _, name := range names {
		first, _, _ := strings.Cut(name, "/")
		isPartOfChart := slices.Contains([]string{"values.yaml", "templates", "charts", "crds", "ci", "tests"}, first)
		if isPartOfChart || strings.HasPrefix(name, ".") || !isYAML(name) {
			continue
		}
		keys := r.topLevelKeys(filepath.Join(dir, name))
		sharesKey := slices.ContainsFunc(slices.Collect(maps.Keys(keys)), func(key string) bool { return own[key] })
		if !keys["apiVersion"] && (sharesKey || strings.Contains(strings.ToLower(name), "values")) {
			files = append(files, name)
		}
	}
	return files
}

func (r *run) topLevelKeys(file string) map[string]bool {
	text := r.readText(file)
	var fields map[string]json.RawMessage
	if manifest.WithinLimits(manifest.File{Data: text}) == nil {
		// What is no mapping has no keys.
		_ = yaml.Unmarshal(text, &fields)
	}
	keys := map[string]bool{}
	for key := range fields {
		keys[key] = true
	}
	return keys
}
