package bed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/tools"
)

// Objects decodes a stream of manifests.
func Objects(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifests), 4096); ; {
		o := &unstructured.Unstructured{}
		switch err := decoder.Decode(o); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case len(o.Object) > 0:
			objects = append(objects, o)
		}
	}
}

// Apply applies manifests server-side, by force, as the manager "bed". Objects that name no
// namespace go into the given one.
func (b *Bed) Apply(ctx context.Context, namespace, manifests string) error {
	objects, err := Objects(manifests)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if o.GetNamespace() == "" {
			o.SetNamespace(namespace)
		}
		if err := b.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), client.FieldOwner("bed"), client.ForceOwnership); err != nil {
			return fmt.Errorf("apply %s %s: %w", o.GetKind(), o.GetName(), err)
		}
	}
	return nil
}

// CreateNamespace creates a namespace.
func (b *Bed) CreateNamespace(ctx context.Context, name string) error {
	return b.Apply(ctx, "", fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %q}}", name))
}

// ApplyCRD applies a CustomResourceDefinition and waits until its kind is served.
func (b *Bed) ApplyCRD(ctx context.Context, manifest string) error {
	if err := b.Apply(ctx, "", manifest); err != nil {
		return err
	}
	objects, err := Objects(manifest)
	if err != nil {
		return err
	}
	plural, group, _ := strings.Cut(objects[0].GetName(), ".")
	var crd struct {
		Spec struct{ Versions []struct{ Name string } }
	}
	if err := json.Unmarshal(toJSON(objects[0].Object), &crd); err != nil {
		return err
	}
	version := crd.Spec.Versions[0].Name
	return Await(ctx, func() error {
		served, err := b.Clientset.Discovery().ServerResourcesForGroupVersion(group + "/" + version)
		if err != nil {
			return err
		}
		for _, resource := range served.APIResources {
			if resource.Name == plural {
				return b.Clientset.RESTClient().Get().AbsPath("/apis", group, version, plural).Do(ctx).Error()
			}
		}
		return fmt.Errorf("%s.%s is not served", plural, group)
	})
}

// InstallCRDs installs the CRDs that come with the source of a program.
func (b *Bed) InstallCRDs(ctx context.Context, program tools.Program) error {
	files, err := program.CRDs(ctx)
	if err != nil {
		return err
	}
	for _, file := range files {
		manifest, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := b.ApplyCRD(ctx, string(manifest)); err != nil {
			return err
		}
	}
	return nil
}
