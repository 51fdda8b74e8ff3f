package repo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/yaml"
)

const chartFile = "Chart.yaml"

// marker returns the file that makes a directory a kustomization or a chart, if it has one.
func marker(dir string) string {
	for _, name := range append(konfig.RecognizedKustomizationFileNames(), chartFile) {
		file := filepath.Join(dir, name)
		if isFile(file) {
			return file
		}
	}
	return ""
}

func isChart(file string) bool { return filepath.Base(file) == chartFile }

func isMarker(file string) bool {
	return isChart(file) || slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file))
}

// bundle is a chart or a kustomization, known without rendering it.
type bundle struct {
	// uses has the real paths of its files, and of the markers of the bundles that it includes.
	uses []string
	// fragment is set for a component or a library, which is not rendered alone.
	fragment bool
}

// bundle reads leniently: whatever is wrong with one is for its render to say.
func (r *run) bundle(markerFile string) bundle {
	if known, found := r.bundles.Load(markerFile); found {
		return known.(bundle)
	}
	dir := filepath.Dir(markerFile)
	var b bundle
	var names []string
	if isChart(markerFile) {
		b, names = r.readChart(dir)
	} else {
		b, names = r.readKustomization(markerFile)
	}
	for _, name := range names {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		used := cmp.Or(marker(name), name)
		if isFile(used) {
			b.uses = append(b.uses, identity(used))
		}
	}
	r.bundles.Store(markerFile, b)
	return b
}

// identity names a file the same however it was reached. A marker stands for its directory, even if it is a link.
func identity(file string) string {
	if isMarker(file) {
		return filepath.Join(realPath(filepath.Dir(file)), filepath.Base(file))
	}
	return realPath(file)
}

func (r *run) readKustomization(file string) (bundle, []string) {
	type withPath struct{ Path string }
	var k struct {
		Kind                                                                          string
		Resources, Bases, Components, PatchesStrategicMerge, Generators, Transformers []string
		Patches, PatchesJSON6902                                                      []withPath
		HelmGlobals                                                                   struct{ ChartHome string }
		HelmCharts                                                                    []struct{ Name, ValuesFile string }
	}
	_ = yaml.Unmarshal(r.readText(file), &k)
	names := slices.Concat(k.Resources, k.Bases, k.Components, k.PatchesStrategicMerge, k.Generators, k.Transformers)
	for _, patch := range append(k.Patches, k.PatchesJSON6902...) {
		names = append(names, patch.Path)
	}
	for _, chart := range k.HelmCharts {
		names = append(names, filepath.Join(cmp.Or(k.HelmGlobals.ChartHome, "charts"), chart.Name), chart.ValuesFile)
	}
	return bundle{fragment: k.Kind == "Component"}, slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (r *run) readChart(dir string) (bundle, []string) {
	var chart struct {
		Type         string
		Dependencies []struct{ Repository string }
	}
	_ = yaml.Unmarshal(r.readText(filepath.Join(dir, chartFile)), &chart)
	names := []string{"values.yaml"}
	for _, dependency := range chart.Dependencies {
		if local, found := strings.CutPrefix(dependency.Repository, "file://"); found {
			names = append(names, local)
		}
	}
	for _, folder := range []string{"templates", "charts", "crds"} {
		_ = filepath.WalkDir(filepath.Join(dir, folder), func(name string, entry os.DirEntry, _ error) error {
			if entry != nil && !entry.IsDir() {
				names = append(names, name)
			}
			return nil
		})
	}
	return bundle{fragment: chart.Type == "library"}, names
}

// closure returns a marker and all that it uses, however indirectly.
func (r *run) closure(markerFile string) []string {
	files, seen := []string{markerFile}, map[string]bool{markerFile: true}
	for i := 0; i < len(files); i++ {
		if !isMarker(files[i]) {
			continue
		}
		for _, used := range r.bundle(files[i]).uses {
			if !seen[used] {
				seen[used] = true
				files = append(files, used)
			}
		}
	}
	return files
}
