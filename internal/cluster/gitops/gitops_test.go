package gitops

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// web returns the Deployment shop/web, at 5, with these annotations and further metadata.
func web(t *testing.T, annotations, metadata string) *appsv1.Deployment {
	return decode[*appsv1.Deployment](t, "{spec: {replicas: 5}, metadata: {name: web, namespace: shop, annotations: {"+annotations+"}, "+metadata+"}}")
}

func owner(manager, operation, field string) string {
	return fmt.Sprintf(`{manager: %s, operation: %s, fieldsV1: {"f:spec": {"f:%s": {}}}}`, manager, operation, field)
}

const (
	tracked     = `argocd.argoproj.io/tracking-id: "store:apps/Deployment:shop/web", `
	appliedFive = `kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"replicas": 5}}', `
	appliedNone = `kubectl.kubernetes.io/last-applied-configuration: '{"spec": {}}', `
	ofHelm      = `meta.helm.sh/release-name: store, meta.helm.sh/release-namespace: shop, `
	fluxLabels  = `labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}, `
	markLabels  = `labels: {standdown/managed: "true", standdown/mode: mark}`
)

func TestWhoManagesAnObject(t *testing.T) {
	const instance, nobody = "labels: {app.kubernetes.io/instance: store}, ", "whatever applies the manifests"
	byArgo := "managedFields: [" + owner("argocd-controller", "Update", "replicas") + "]"
	for _, c := range []struct{ annotations, metadata, want string }{
		{tracked, "", "Application store"},
		{tracked + ofHelm, "", "Application store"},
		{`argocd.argoproj.io/tracking-id: "team_store:apps/Deployment:shop/web"`, "", "Application team/store"},
		{`argocd.argoproj.io/tracking-id: "store:example.com/Parent:shop/parent"`, "", nobody},
		{`argocd.argoproj.io/tracking-id: "--help; id:apps/Deployment:shop/web"`, "", nobody},
		{`argocd.argoproj.io/tracking-id: "../x_store:apps/Deployment:shop/web"`, "", nobody},
		{"", instance + byArgo, "Application store"},
		{"", instance, nobody},
		{ofHelm, instance, "Helm release shop/store"},
		{ofHelm, "labels: {helm.toolkit.fluxcd.io/name: store, helm.toolkit.fluxcd.io/namespace: flux}", "HelmRelease flux/store"},
		{"", fluxLabels, "Kustomization flux-system/apps"},
	} {
		if got := ManagerOf(web(t, c.annotations, c.metadata)).String(); got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.annotations, c.metadata, got, c.want)
		}
	}
}

func TestWhatGitDeclares(t *testing.T) {
	owners := func(entries string) string { return "managedFields: [" + entries + "]" }
	for name, c := range map[string]struct{ annotations, metadata, want string }{
		"client-side":                {tracked + appliedFive, "", "yes 5"},
		"client-side, with no count": {tracked + appliedNone, owners(owner("argocd-controller", "Update", "replicas")), "no"},
		"server-side":                {tracked, owners(owner("argocd-controller", "Apply", "replicas")), "yes 5"},
		"server-side, then scaled":   {tracked, owners(owner("argocd-controller", "Apply", "selector") + "," + owner("kubectl", "Update", "replicas")), "unknown"},
		"stripped and claimed":       {tracked + `standdown/declared-replicas: "8"`, `labels: {standdown/managed: "true"}, ` + owners(owner("standdown", "Apply", "replicas")), "no 8"},
		"marked":                     {tracked + appliedNone, markLabels, "yes"},
		"Helm, after kubectl":        {ofHelm + appliedNone, owners(owner("helm", "Update", "replicas")), "yes 5"},
		"created by hand":            {"", owners(owner("kubectl-create", "Update", "replicas")), "no"},
	} {
		got := declared(ArgoCD{}.OfDeployment(web(t, c.annotations, c.metadata)))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatGitDeclaresOfACountThatTheGuardHoldsBack(t *testing.T) {
	for name, c := range map[string]struct{ annotations, labels, owner, note, want string }{
		"Flux":            {"", fluxLabels, "standdown", `{"replicas":5,"writer":"kustomize-controller"}`, "yes 5"},
		"Flux asks for 0": {"", fluxLabels, "standdown", `{"replicas":0,"writer":"kustomize-controller"}`, "yes 0"},
		"Helm owns the 0": {ofHelm, "", "helm", `{"replicas":5,"writer":"helm"}`, "yes 5"},
		"Argo CD's 0":     {tracked, "", "standdown", `{"replicas":0,"writer":"argocd-controller"}`, "unknown"},
	} {
		d := web(t, c.annotations+"standdown/held-replicas: '"+c.note+"'", c.labels+"managedFields: ["+owner(c.owner, "Apply", "replicas")+"]")
		d.Spec.Replicas = new(int32(0))
		if got := declared(ArgoCD{}.OfDeployment(d)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func declared(s Sync) string {
	if s.Count == nil {
		return s.Declares.String()
	}
	return fmt.Sprint(s.Declares, " ", *s.Count)
}

func store(t *testing.T, spec, status string) Application {
	return decode[Application](t, "{metadata: {name: store, namespace: argocd}, spec: {"+spec+"}, status: {resources: [{group: apps, kind: Deployment, namespace: shop, name: web}], "+status+"}}")
}

func TestWhatASyncDoesToADrainedCount(t *testing.T) {
	const (
		heal      = "syncPolicy: {automated: {selfHeal: true}}, "
		respect   = "syncPolicy: {automated: {selfHeal: true}, syncOptions: [RespectIgnoreDifferences=true]}, "
		pointer   = "ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"
		key       = "resource.customizations.ignoreDifferences.apps_Deployment"
		marksRule = `jqPathExpressions: ['select(.metadata.labels["standdown/mode"] == "mark") | .spec.replicas']`
	)
	type data = map[string]string
	for name, c := range map[string]struct {
		spec, metadata string
		settings       data
		// want is whether it heals, rewrites and reapplies.
		want string
	}{
		"by hand":                  {"", "", nil, "no yes yes"},
		"automatic":                {"syncPolicy: {automated: {}}", "", nil, "no yes yes"},
		"self-heal":                {heal, "", nil, "yes yes yes"},
		"self-heal, switched off":  {"syncPolicy: {automated: {selfHeal: true, enabled: false}}", "", nil, "no yes yes"},
		"ignored":                  {heal + pointer, "", nil, "no yes yes"},
		"ignored and respected":    {respect + pointer, "", nil, "no no no"},
		"ignored and skipped":      {"syncPolicy: {syncOptions: [ApplyOutOfSyncOnly=true]}, " + pointer, "", nil, "no yes no"},
		"a rule with no group":     {respect + "ignoreDifferences: [{kind: Deployment, jsonPointers: [/spec/replicas]}]", "", nil, "yes yes yes"},
		"a rule for another name":  {heal + "ignoreDifferences: [{group: apps, kind: Deployment, name: api, jsonPointers: [/spec/replicas]}]", "", nil, "yes yes yes"},
		"a rule with globs":        {heal + "ignoreDifferences: [{group: '*', kind: '{Deployment,Rollout}', jqPathExpressions: [.spec.replicas]}]", "", nil, "no yes yes"},
		"a jq rule for others":     {respect + "ignoreDifferences: [{group: apps, kind: Deployment, jqPathExpressions: ['select(.x) | .spec.replicas']}]", "", nil, "yes yes yes"},
		"a jq rule past a limit":   {respect + "ignoreDifferences: [{group: apps, kind: Deployment, jqPathExpressions: ['repeat(.)']}]", "", nil, "unknown unknown unknown"},
		"a broken glob":            {respect + "ignoreDifferences: [{group: 'apps{', kind: Deployment, jsonPointers: [/spec]}]", "", nil, "yes yes yes"},
		"the cluster's managers":   {heal, "", data{key: "managedFieldsManagers: [standdown]"}, "no yes yes"},
		"other managers":           {heal, "", data{key: "managedFieldsManagers: [kube-controller-manager]"}, "yes yes yes"},
		"a rule for every kind":    {heal, "", data{"resource.customizations.ignoreDifferences.all": "jsonPointers: [/spec/replicas]\r\n"}, "no yes yes"},
		"the older, single key":    {heal, "", data{"resource.customizations": "apps/Deployment: {ignoreDifferences: 'jsonPointers: [/spec/replicas]'}"}, "no yes yes"},
		"marks, on a marked one":   {heal, markLabels, data{key: marksRule}, "no yes yes"},
		"marks, on a plain one":    {heal, "", data{key: marksRule}, "yes yes yes"},
		"settings that are broken": {heal, "", data{key: "["}, "unknown yes yes"},
	} {
		argo := ArgoCD{Applications: map[string][]Application{"store": {store(t, c.spec, "")}}, Settings: map[string]Settings{"argocd": ParseSettings(c.settings)}}
		s := argo.OfDeployment(web(t, tracked+appliedFive, c.metadata))
		if got := fmt.Sprint(s.Heals("standdown"), s.Rewrites("standdown"), s.Reapplies("standdown")); got != c.want || s.String() != "Application argocd/store" {
			t.Errorf("%s: %s: got %q, want %q", name, s, got, c.want)
		}
	}
}

func TestAnApplicationThatIsNotSeenIsNeverTakenForHarmless(t *testing.T) {
	namesake, twin := store(t, "", ""), store(t, "", "")
	namesake.Status.Resources, twin.Metadata.Namespace = nil, "other-argocd"
	for want, argo := range map[string]ArgoCD{
		"forbidden":                           {Unread: errors.New("forbidden")},
		"it is not in this cluster":           {Applications: map[string][]Application{"store": {namesake}}},
		"several Applications have that name": {Applications: map[string][]Application{"store": {store(t, "", ""), twin}}},
	} {
		if s := argo.OfDeployment(web(t, tracked+appliedFive, "")); s.Heals("standdown") != Unknown || fmt.Sprint(s.Unread) != want {
			t.Errorf("%s: heals: %s, unread: %v", want, s.Heals("standdown"), s.Unread)
		}
	}
}

func TestWhetherAnApplicationRunsTheHooks(t *testing.T) {
	const (
		plugin    = "source: {plugin: {name: standdown}}"
		ranHook   = "operationState: {phase: Succeeded, syncResult: {resources: [{kind: Job, name: standdown-0123456789-presync, hookType: PreSync}]}}"
		ranNone   = "operationState: {phase: Succeeded, syncResult: {resources: [{kind: Job, name: migrate, hookType: PreSync}]}}"
		selective = "operationState: {phase: Succeeded, operation: {sync: {resources: [{kind: Service, name: web}]}}}"
	)
	for _, c := range []struct {
		spec, status string
		want         Answer
	}{
		{plugin, ranHook, Yes}, {"", ranHook, Yes}, {plugin, ranNone, No}, {plugin, selective, Yes}, {"", selective, Unknown},
		{"sources: [{}, {plugin: {name: standdown, parameters: [{name: hooks, string: never}]}}]", ranHook, No},
	} {
		app := store(t, c.spec, c.status)
		if got := app.RunsHooks(); got != c.want {
			t.Errorf("%s, %s: got %s, want %s", c.spec, c.status, got, c.want)
		}
	}
}
