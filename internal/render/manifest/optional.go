package manifest

import (
	"bytes"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// unrelatedFiles tells the optional files that are no manifests from those that are broken, by Argo CD's rule.
func unrelatedFiles(documents []*document) (map[*File]bool, error) {
	unrelated, hasObjects := map[*File]bool{}, map[*File]bool{}
	for _, d := range documents {
		switch {
		case unrelated[d.file]:
		case d.unreadable == nil:
			hasObjects[d.file] = hasObjects[d.file] || d.hasContent
		case hasObjects[d.file] || d.hasObject || looksLikeManifest(d.file.Data) || argoCDFindsObject(d.file.Data):
			return nil, d.unreadable
		default:
			unrelated[d.file] = true
		}
	}
	return unrelated, nil
}

func looksLikeManifest(text []byte) bool {
	return bytes.Contains(text, []byte("apiVersion:")) && bytes.Contains(text, []byte("kind:")) && bytes.Contains(text, []byte("metadata:"))
}

// argoCDFindsObject asks Argo CD's own reader, which passes some text that is refused here.
func argoCDFindsObject(text []byte) bool {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	var object *unstructured.Unstructured
	for object == nil {
		if decoder.Decode(&object) != nil {
			return false
		}
	}
	return true
}
