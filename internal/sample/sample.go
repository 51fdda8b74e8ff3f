// Package sample writes manifests for tests, and reads results as Argo CD would. Only tests import it.
package sample

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Image stands for standdown's own image.
const Image = "registry.example.com/standdown:test"

// Deployment returns a Deployment of 5. Each of metadata is a line for its metadata.
func Deployment(name string, metadata ...string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
%[2]sspec:
  replicas: 5
  selector:
    matchLabels:
      app: %[1]s
  template:
    metadata:
      labels:
        app: %[1]s
    spec:
      containers:
        - name: app
          image: registry.example.com/app:1
`, name, indented(metadata))
}

// Rollout returns a Rollout of 5 that drains the Deployment of the same name progressively.
func Rollout(name string, metadata ...string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: %[1]s
%[2]sspec:
  replicas: 5
  workloadRef:
    apiVersion: apps/v1
    kind: Deployment
    name: %[1]s
    scaleDown: progressively
  strategy:
    canary: {}
`, name, indented(metadata))
}

// Service returns a Service for the pods of the Deployment of the same name.
func Service(name string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Service
metadata:
  name: %[1]s
spec:
  selector:
    app: %[1]s
  ports:
    - port: 80
`, name)
}

// Pair returns a Deployment and its Rollout.
func Pair(name string) string { return Join(Deployment(name), Rollout(name)) }

// Join makes a stream of documents.
func Join(documents ...string) string { return strings.Join(documents, "---\n") }

// With replaces text, given as pairs of old and new. A test whose edit finds nothing is wrong, so that panics.
func With(text string, oldNew ...string) string {
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(text, oldNew[i]) {
			panic(fmt.Sprintf("%q is not in:\n%s", oldNew[i], text))
		}
		text = strings.Replace(text, oldNew[i], oldNew[i+1], 1)
	}
	return text
}

func indented(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("  " + line + "\n")
	}
	return text.String()
}

// Files are the contents of a tree, by path.
type Files map[string]string

// Write writes the tree into a new directory, which is a checkout, and returns that.
func (f Files) Write(t testing.TB) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "repo")
	err := os.MkdirAll(filepath.Join(root, ".git"), 0o750)
	for name, text := range f {
		path := filepath.Join(root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Objects are what a stream means.
type Objects []*unstructured.Unstructured

// Read decodes a stream with the library that Argo CD and kubectl use, and flattens its Lists.
func Read(t testing.TB, stream []byte) Objects {
	t.Helper()
	var objects Objects
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(stream), 4096)
	for {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatalf("Argo CD could not read this: %v\n%s", err, stream)
		}
		if len(raw.Raw) == 0 {
			continue
		}
		object, err := runtime.Decode(unstructured.UnstructuredJSONScheme, raw.Raw)
		if err == nil {
			err = objects.add(object)
		}
		if err != nil {
			t.Fatalf("Argo CD could not read this: %v\n%s", err, stream)
		}
	}
}

func (o *Objects) add(object runtime.Object) error {
	if u, ok := object.(runtime.Unstructured); ok && u.IsList() {
		return u.EachListItem(o.add)
	}
	u, ok := object.(*unstructured.Unstructured)
	if !ok {
		return fmt.Errorf("%T is not an object", object)
	}
	*o = append(*o, u)
	return nil
}

// OfKind returns the objects of a kind.
func (o Objects) OfKind(kind string) Objects {
	var found Objects
	for _, u := range o {
		if u.GetKind() == kind {
			found = append(found, u)
		}
	}
	return found
}

// Get returns the one object of a kind and name.
func (o Objects) Get(t testing.TB, kind, name string) *unstructured.Unstructured {
	t.Helper()
	var found Objects
	for _, u := range o.OfKind(kind) {
		if u.GetName() == name {
			found = append(found, u)
		}
	}
	if len(found) != 1 {
		t.Fatalf("%d objects are %s %s, not one, among %v", len(found), kind, name, o.Names())
	}
	return found[0]
}

// Names lists the objects as KIND/NAME.
func (o Objects) Names() []string {
	var names []string
	for _, u := range o {
		names = append(names, u.GetKind()+"/"+u.GetName())
	}
	return names
}

// Field prints the value at a path, or "absent". A sequence on the way stands for its first element.
func Field(u *unstructured.Unstructured, path ...string) string {
	var value any = u.Object
	for _, name := range path {
		if items, ok := value.([]any); ok && len(items) > 0 {
			value = items[0]
		}
		fields, _ := value.(map[string]any)
		var found bool
		if value, found = fields[name]; !found {
			return "absent"
		}
	}
	return fmt.Sprint(value)
}
