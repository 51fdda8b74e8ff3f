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

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/krm"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
)

// ownFunction is a call of standdown's KRM function. To let Kustomize run it would let it run any
// program, so the call is left out of the build and made on the result.
type ownFunction struct {
	Config string
	// MayBeUndone is set if a layer that could give a count again may come after the call.
	MayBeUndone bool
}

var errFunctionMayBeUndone = &UnsupportedError{
	Feature: "know what replicas, patches or replacements do after its function has run in an inner layer",
	Instead: "list the function in the outermost kustomization",
}

// functionFinder takes the calls out of the files that a build reads.
type functionFinder struct {
	functions []ownFunction
	// transformers has each path that is listed as one, and whether a call in it may be undone.
	transformers map[string]bool
	// sawEdits is set once a layer has replicas, patches or replacements. Outer layers are read first.
	sawEdits bool
}

// takeFromLayer removes the calls that are written into a kustomization, and notes where others may be.
func (f *functionFinder) takeFromLayer(dir string, k *types.Kustomization) {
	listed := k.Transformers
	mayBeUndone, isTransformer := f.transformers[dir]
	if isTransformer {
		listed = slices.Concat(listed, k.Resources)
	} else {
		mayBeUndone = f.sawEdits
	}
	patches := len(k.Patches) + len(k.PatchesJson6902) + len(k.PatchesStrategicMerge) //nolint:staticcheck // Kustomize still reads them.
	f.sawEdits = f.sawEdits || patches+len(k.Replicas)+len(k.Replacements) > 0
	for _, name := range listed {
		if target, err := boundary.RealPath(filepath.Join(dir, name)); err == nil {
			f.transformers[target] = mayBeUndone
		}
	}
	for i, inline := range k.Transformers {
		k.Transformers[i] = string(f.take([]byte(inline), mayBeUndone))
	}
	k.Transformers = slices.DeleteFunc(k.Transformers, func(rest string) bool { return rest == "" })
}

// takeFromFile returns a file without its calls.
func (f *functionFinder) takeFromFile(file string, data []byte) []byte {
	if mayBeUndone, isTransformer := f.transformers[file]; isTransformer {
		return f.take(data, mayBeUndone)
	}
	return data
}

func (f *functionFinder) take(data []byte, mayBeUndone bool) []byte {
	calls, rest := takeConfigs(data, isOwnFunction)
	for _, call := range calls {
		f.functions = append(f.functions, ownFunction{Config: call, MayBeUndone: mayBeUndone})
	}
	return rest
}

// takeConfigs splits the wanted plugin configurations from the rest. It leaves what it cannot read for Kustomize to refuse.
func takeConfigs(data []byte, isWanted func(*kyaml.RNode) bool) (taken []string, rest []byte) {
	configs, err := kio.FromBytes(data)
	if err != nil || !slices.ContainsFunc(configs, isWanted) {
		return nil, data
	}
	var others []string
	for _, config := range configs {
		if isWanted(config) {
			taken = append(taken, config.MustString())
		} else {
			others = append(others, config.MustString())
		}
	}
	return taken, []byte(strings.Join(others, "---\n"))
}

// isOwnFunction knows a config by its kind or, for a ConfigMap, by the name of the program or image.
func isOwnFunction(config *kyaml.RNode) bool {
	spec, err := runtimeutil.GetFunctionSpec(config)
	if err != nil || spec == nil {
		return false
	}
	program := path.Base(spec.Exec.Path + spec.Container.Image)
	program, _, _ = strings.Cut(program, "@")
	program, _, _ = strings.Cut(program, ":")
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
	text, err := kio.StringAll(transformed)
	return []byte(text), err
}
