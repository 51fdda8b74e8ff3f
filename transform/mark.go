package transform

import (
	"encoding/json"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/argocd"
	"github.com/standdown/standdown/internal/pair"
)

// ignoreReplicas is an annotation's value. Argo CD reads it only from the manifest, so it ends with the mark.
const ignoreReplicas = "jsonPointers: [" + argocd.ReplicasPointer + "]"

// mark leaves the count in the manifest, and has Argo CD overlook it.
func mark(o *object) {
	o.Set("true", label(pair.LabelManaged)...)
	o.Set(pair.ModeMark, label(pair.LabelMode)...)
	o.Set(withReplicasIgnored(o.deployment.ignoreRule), annotation(argocd.AnnotationIgnoreDifferences)...)
}

// unmark undoes an earlier render's mark. A rule that says more than ours is the user's, and stays.
func unmark(o *object) {
	if o.deployment.modeLabel != pair.ModeMark {
		return
	}
	o.Delete(label(pair.LabelMode)...)
	if o.deployment.ignoreRule == ignoreReplicas {
		o.Delete(annotation(argocd.AnnotationIgnoreDifferences)...)
	}
}

// withReplicasIgnored adds the count to a Deployment's own rule. One that cannot be read is left as
// it is: Argo CD passes over it too.
func withReplicasIgnored(rule string) string {
	var fields map[string]json.RawMessage
	if yaml.Unmarshal([]byte(rule), &fields) != nil {
		return rule
	}
	if len(fields) == 0 {
		return ignoreReplicas
	}
	var pointers []string
	if yaml.Unmarshal(fields["jsonPointers"], &pointers) != nil || slices.Contains(pointers, argocd.ReplicasPointer) {
		return rule
	}
	// Strings, and raw messages that were just decoded, always encode.
	fields["jsonPointers"], _ = json.Marshal(append(pointers, argocd.ReplicasPointer))
	joined, _ := yaml.Marshal(fields)
	return string(joined)
}
