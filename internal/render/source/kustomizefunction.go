package source

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/fn/runtime/runtimeutil"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/krm"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
)

// ownFunction is a call of standdown's KRM function. Kustomize could only run it as a program, and
// with it any other, so it is left out of the build and run on the result.
type ownFunction struct {
	Config string
	// Recounted names the workloads that a layer further out gives a count again.
	Recounted []string
}

// functionFinder takes the calls out of the files that a build reads.
type functionFinder struct {
	functions []ownFunction
	// transformers has, for each path that is listed as one, what is recounted after it.
	transformers map[string][]string
	// counted has the names under replicas in the layers read so far, of which the outer come first.
	counted []string
}

// noteLayer returns the kustomization without the calls that are written into it.
func (f *functionFinder) noteLayer(dir string, k *types.Kustomization, data []byte) ([]byte, error) {
	recounted, listed := slices.Clip(f.counted), k.Transformers
	if outer, isTransformer := f.transformers[dir]; isTransformer {
		recounted, listed = outer, slices.Concat(listed, k.Resources)
	}
	for _, replica := range k.Replicas {
		f.counted = append(f.counted, replica.Name)
	}
	for _, name := range listed {
		if target, err := realPath(filepath.Join(dir, name)); err == nil {
			if f.transformers == nil {
				f.transformers = map[string][]string{}
			}
			f.transformers[target] = recounted
		}
	}
	before := len(f.functions)
	for i, inline := range k.Transformers {
		k.Transformers[i] = string(f.take([]byte(inline), recounted))
	}
	if len(f.functions) == before {
		return data, nil
	}
	k.Transformers = slices.DeleteFunc(k.Transformers, func(rest string) bool { return rest == "" })
	return yaml.Marshal(k)
}

func (f *functionFinder) withoutFunctions(file string, data []byte) []byte {
	if recounted, isTransformer := f.transformers[file]; isTransformer {
		return f.take(data, recounted)
	}
	return data
}

// take leaves what it cannot read for Kustomize to refuse.
func (f *functionFinder) take(data []byte, recounted []string) []byte {
	if !bytes.Contains(data, []byte(option.PluginName)) {
		return data
	}
	configs, err := kio.FromBytes(data)
	if err != nil || !slices.ContainsFunc(configs, isOwnFunction) {
		return data
	}
	var others []string
	for _, config := range configs {
		if isOwnFunction(config) {
			f.functions = append(f.functions, ownFunction{Config: config.MustString(), Recounted: recounted})
		} else {
			others = append(others, config.MustString())
		}
	}
	return []byte(strings.Join(others, "---\n"))
}

// isOwnFunction knows a config by its kind or, for a ConfigMap, by the name of the program or image.
func isOwnFunction(config *kyaml.RNode) bool {
	spec, err := runtimeutil.GetFunctionSpec(config)
	if err != nil || spec == nil {
		return false
	}
	program := path.Base(spec.Exec.Path + spec.Container.Image)
	if end := strings.IndexAny(program, ":@"); end >= 0 {
		program = program[:end]
	}
	return program == option.PluginName || config.GetApiVersion() == krm.ConfigAPIVersion && config.GetKind() == krm.ConfigKind
}

func (f ownFunction) run(manifests []byte, getenv func(string) string) ([]byte, error) {
	objects, err := kio.FromBytes(manifests)
	if err != nil {
		return nil, err
	}
	config, err := kyaml.Parse(f.Config)
	if err != nil {
		return nil, err
	}
	var list bytes.Buffer
	writer := kio.ByteWriter{Writer: &list, FunctionConfig: config, WrappingAPIVersion: kio.ResourceListAPIVersion, WrappingKind: kio.ResourceListKind}
	if err := writer.Write(objects); err != nil {
		return nil, err
	}
	call, recognised := krm.Recognise(manifest.File{Name: "the function's input", Data: list.Bytes()})
	if !recognised {
		return nil, fmt.Errorf("function %s: its input is past a limit", config.GetName())
	}
	result, err := call.Run(getenv, nil)
	if err != nil {
		return nil, fmt.Errorf("function %s: %w\n%s", config.GetName(), err, bytes.TrimSpace(finding.Text(result.Findings, false)))
	}
	transformed, err := kio.FromBytes(result.Manifests)
	if err != nil {
		return nil, err
	}
	if err := f.recount(objects, transformed); err != nil {
		return nil, err
	}
	text, err := kio.StringAll(transformed)
	return []byte(text), err
}

// recount puts back the counts that an outer layer would have set after the function ran.
func (f ownFunction) recount(before, after []*kyaml.RNode) error {
	type identity struct{ kind, namespace, name string }
	identify := func(o *kyaml.RNode) identity { return identity{o.GetKind(), o.GetNamespace(), o.GetName()} }
	counts := map[identity]*kyaml.RNode{}
	for _, o := range before {
		// A layer knows a workload by its name before any prefix or suffix.
		if slices.ContainsFunc(f.Recounted, func(name string) bool { return strings.Contains(o.GetName(), name) }) {
			counts[identify(o)], _ = o.Pipe(kyaml.Lookup("spec", "replicas"))
		}
	}
	for _, o := range after {
		if count := counts[identify(o)]; count != nil {
			if err := o.PipeE(kyaml.Lookup("spec"), kyaml.SetField("replicas", count)); err != nil {
				return err
			}
		}
	}
	return nil
}
