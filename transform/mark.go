package transform

import (
	"encoding/json"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/pair"
)

const (
	// Argo CD reads this from 3.6 on, and only from the manifest, so it ends with the mark.
	annotationIgnoreDifferences = "argocd.argoproj.io/ignore-differences"
	replicasPointer             = "/spec/replicas"
	ignoreReplicas              = "jsonPointers: [" + replicasPointer + "]"
)

// mark leaves the count in the manifest, and has Argo CD overlook it.
func mark(o *object) {
	o.Set("true", label(pair.LabelManaged)...)
	o.Set(pair.ModeMark, label(pair.LabelMode)...)
	o.Set(withReplicasIgnored(o.deployment.ignoreRule), annotation(annotationIgnoreDifferences)...)
}

// unmark undoes an earlier render's mark. A rule that says more than ours is the user's, and stays.
func unmark(o *object) {
	if o.deployment.modeLabel != pair.ModeMark {
		return
	}
	o.Delete(label(pair.LabelMode)...)
	if o.deployment.ignoreRule == ignoreReplicas {
		o.Delete(annotation(annotationIgnoreDifferences)...)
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
	if yaml.Unmarshal(fields["jsonPointers"], &pointers) != nil || slices.Contains(pointers, replicasPointer) {
		return rule
	}
	// Strings, and raw messages that were just decoded, always encode.
	fields["jsonPointers"], _ = json.Marshal(append(pointers, replicasPointer))
	joined, _ := yaml.Marshal(fields)
	return string(joined)
}
