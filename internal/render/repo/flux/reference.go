package flux

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/render/finding"
)

// Reference names an object that Flux reads from the cluster.
type Reference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r Reference) String() string { return r.Kind + " " + r.Name }

// ReferredKinds are those that a Finder is asked for.
var ReferredKinds = []string{"GitRepository", "HelmRepository", "ConfigMap", "Secret"}

// Finder returns, as JSON, the objects that a reference may mean.
type Finder func(Reference) [][]byte

// lookUp takes several candidates for one if they say the same, as those of several clusters often do.
func (r *reader) lookUp(ref Reference) ([]byte, error) {
	candidates := r.find(ref)
	if len(candidates) == 0 {
		return nil, finding.Gap(fmt.Sprintf("its %s is not in the checkout", ref))
	}
	first := content(candidates[0])
	if slices.ContainsFunc(candidates[1:], func(other []byte) bool { return content(other) != first }) {
		return nil, finding.Gap(fmt.Sprintf("the checkout has more than one %s, and nothing says which is meant", ref))
	}
	return candidates[0], nil
}

// content is the part of a candidate that changes what is rendered.
func content(data []byte) string {
	var object struct {
		Spec             struct{ URL, Include json.RawMessage }
		Data, StringData json.RawMessage
	}
	// What has other types is refused when it is decoded.
	_ = json.Unmarshal(data, &object)
	return fmt.Sprintf("%s %s %s %s", object.Spec.URL, object.Spec.Include, object.Data, object.StringData)
}

// readData returns the entries of a ConfigMap or a Secret beside the object.
func (r *reader) readData(kind, name string) (map[string]string, error) {
	ref := Reference{Kind: kind, Namespace: r.namespace, Name: name}
	data, err := r.lookUp(ref)
	if err != nil {
		return nil, err
	}
	var object struct {
		Data       map[string]string `json:"data"`
		StringData map[string]string `json:"stringData"`
	}
	if err := decode(kind, data, &object); err != nil {
		return nil, err
	}
	if strings.Contains(string(data), `"ENC[`) {
		return nil, finding.Gap(fmt.Sprintf("its %s is encrypted", ref))
	}
	if kind != "Secret" {
		return object.Data, nil
	}
	entries := map[string]string{}
	for key, encoded := range object.Data {
		value, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("the key %s of its %s is not base64", key, ref)
		}
		entries[key] = string(value)
	}
	maps.Copy(entries, object.StringData)
	return entries, nil
}
