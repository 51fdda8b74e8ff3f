package pair

import "strings"

// API groups of the kinds that standdown reads.
const (
	GroupApps = "apps"
	GroupArgo = "argoproj.io"
	GroupKEDA = "keda.sh"
)

// Reference names another object in the same namespace: a Rollout's workloadRef, or an
// autoscaler's scaleTargetRef.
type Reference struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Name       string `json:"name,omitempty"`
}

// Group returns the API group of an apiVersion.
func Group(apiVersion string) string {
	group, _, found := strings.Cut(apiVersion, "/")
	if !found {
		return ""
	}
	return group
}

// IsWorkloadDeployment reports whether a workloadRef names a Deployment. Argo Rollouts asks the API
// server for exactly this version and kind, and calls any other spelling an invalid spec.
func (r Reference) IsWorkloadDeployment() bool {
	return r.Kind == "Deployment" && r.APIVersion == GroupApps+"/v1"
}

// TargetsDeployment reports whether a scaleTargetRef names a Deployment. KEDA takes a target with
// no kind for one.
func (r Reference) TargetsDeployment() bool {
	return (r.Kind == "" || r.scalesKind("Deployment")) && (r.APIVersion == "" || Group(r.APIVersion) == GroupApps)
}

// TargetsRollout reports whether a scaleTargetRef names an Argo Rollout.
func (r Reference) TargetsRollout() bool {
	return r.scalesKind("Rollout") && Group(r.APIVersion) == GroupArgo
}

// scalesKind follows the REST mapper that autoscalers use, which also knows each kind in lower case.
func (r Reference) scalesKind(kind string) bool {
	return r.Kind == kind || r.Kind == strings.ToLower(kind)
}
