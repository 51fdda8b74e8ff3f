package ownership

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyAKnownToolOrTheOwnerOfTheSelectorDeploys(t *testing.T) {
	entry := func(manager, subresource, fields string) Entry {
		return Entry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, Subresource: subresource, FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:spec":{` + fields + `}}`)}}
	}
	const count, whole = `"f:replicas":{}`, `"f:replicas":{},"f:selector":{},"f:template":{}`
	for name, c := range map[string]struct {
		entry              Entry
		manifest, unforced bool
	}{
		"Argo CD":                  {entry(ArgoCDApply, "", whole), true, false},
		"Argo CD's UI":             {entry("argocd-server", "", count), false, false},
		"Flux":                     {entry(FluxKustomize, "", whole), true, false},
		"Helm 4":                   {entry(Helm, "", whole), true, true},
		"Pulumi":                   {entry("pulumi-kubernetes-1a2b", "", whole), true, true},
		"a tool of one's own":      {entry("shipit", "", whole), true, true},
		"the same for a Rollout":   {entry("shipit", "", count+`,"f:workloadRef":{"f:name":{}}`), true, true},
		"a downscaler":             {entry("downscaler", "", count), false, false},
		"a selector somewhere far": {entry("mesh", "", count+`,"f:template":{"f:selector":{}}`), false, false},
		"kubectl scale":            {entry(Kubectl, "scale", count), false, false},
		"a claim":                  {entry("standdown", "", count), false, false},
	} {
		o := &metav1.ObjectMeta{ManagedFields: []Entry{c.entry}}
		for _, form := range []string{"whole", "trimmed", "trimmed twice"} {
			owners := Owners(o)
			if len(owners) != 1 || FromManifest(o, owners[0]) != c.manifest || AppliedUnforced(o) != c.unforced {
				t.Errorf("%s, %s: %v", name, form, o.ManagedFields)
			}
			o.ManagedFields = Trim(o)
		}
	}
}
