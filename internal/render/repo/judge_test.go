package repo

import (
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/sample"
)

func TestWhatLandsTogetherIsJudgedTogether(t *testing.T) {
	a, b, c := application("a", "path: a"), application("b", "path: b"), application("c", "path: c")
	split := func(second string) sample.Files {
		return sample.Files{"apps.yaml": sample.Join(a, second), "a/d.yaml": deployment, "b/r.yaml": rollout}
	}
	const apart = " [deployment-not-rendered@b/r.yaml]"
	toCluster := func(app, cluster string) string {
		return sample.With(app, `server: "https://kubernetes.default.svc"`, cluster)
	}
	atZero, sizeless := sample.With(deployment, "replicas: 5", "replicas: 0"), sample.With(rollout, "  replicas: 5\n", "")
	runCases(t, []checkCase{
		{name: "a split pair", files: split(b), want: "[a b] [shop/web] [replicas-declared@a/d.yaml]", says: "standdown/rollout: web"},
		{name: "in-cluster by name", files: split(toCluster(b, "name: in-cluster")), want: "[a b] [shop/web] [replicas-declared@a/d.yaml]"},
		{name: "another namespace", files: split(sample.With(b, "shop", "blog")), want: "[a b:partly-rendered] [blog/web?]" + apart},
		{name: "another cluster", files: split(toCluster(b, "name: eu")), want: "[a b:partly-rendered] [shop/web?]" + apart},
		{
			name:  "a cluster's name and an address",
			files: sample.Files{"apps.yaml": sample.Join(toCluster(a, "server: 'https://eu.example.com'"), toCluster(b, "name: eu")), "a/d.yaml": deployment, "b/r.yaml": rollout},
			want:  "[a b] [shop/web] [replicas-declared@a/d.yaml]",
		},
		{
			name:  "the object's own namespace",
			files: sample.Files{"apps.yaml": sample.Join(sample.With(a, "shop", "blog"), b), "a/d.yaml": sample.Deployment("web", "namespace: shop"), "b/r.yaml": undrained},
			want:  "[a b] [shop/web] [never-drained@b/r.yaml]",
		},
		{
			name:  "an autoscaler on the Deployment",
			files: sample.Files{"apps.yaml": sample.Join(a, c), "a/p.yaml": sample.Join(atZero, rollout), "c/h.yaml": autoscaler("apps/v1", "Deployment")},
			want:  "[a c] [shop/web] [autoscaler-on-deployment@c/h.yaml]",
		},
		{
			name: "an autoscaler sizes a Rollout in a third", options: Options{Guarded: true},
			files: sample.Files{"apps.yaml": sample.Join(a, b, c), "a/d.yaml": deployment, "b/r.yaml": sizeless, "c/h.yaml": autoscaler("argoproj.io/v1alpha1", "Rollout")},
			want:  "[a b c] [shop/web] []",
		},
		{
			name: "with none it is too small", options: Options{Guarded: true},
			files: sample.Files{"apps.yaml": sample.Join(a, b), "a/d.yaml": deployment, "b/r.yaml": sizeless},
			want:  "[a b] [shop/web] [rollout-without-replicas@b/r.yaml]",
		},
		{
			name:  "a namesake hides no Deployment",
			files: sample.Files{"apps.yaml": sample.Join(a, b), "a/p.yaml": webPair, "b/p.yaml": sample.Join(atZero, rollout)},
			want:  "[a b] [shop/web shop/web] [replicas-declared@a/p.yaml]",
		},
		{
			name: "nor a Rollout", options: Options{Guarded: true},
			files: sample.Files{"apps.yaml": sample.Join(a, b, c), "a/d.yaml": deployment, "b/r.yaml": undrained, "c/r.yaml": rollout},
			want:  "[a b c] [shop/web] [never-drained@b/r.yaml]",
		},
		{
			name:  "two Argo CDs",
			files: sample.Files{"live/a.yaml": a, "live/b.yaml": b, "test/c.yaml": c, "a/d.yaml": atZero, "b/r.yaml": rollout, "c/d.yaml": deployment},
			want:  "[a b c] [shop/web] []",
		},
		{
			name:  "the Deployment is in a remote chart",
			files: sample.Files{"apps.yaml": sample.Join(remoteChart("a"), b), "b/r.yaml": undrained, "b/h.yaml": autoscaler("apps/v1", "Deployment")},
			want:  "[a:not-covered b] [shop/web?] [autoscaler-on-deployment@b/h.yaml deployment-not-rendered@b/r.yaml never-drained@b/r.yaml]", says: "may be in Application a",
		},
		{
			name: "the last of several sources wins",
			files: sample.Files{
				"apps.yaml": application("a", "path: unused", "sources: [{repoURL: '"+origin+"', path: a}, {repoURL: '"+origin+"', ref: values}, {repoURL: '"+origin+"', path: b}]"),
				"a/d.yaml":  sample.Join(atZero, rollout), "b/d.yaml": deployment,
			},
			want: "[a] [shop/web] [replicas-declared@b/d.yaml]",
		},
	})
}

func TestADeploymentThatWasNotReadMayBeDeclaredAtZero(t *testing.T) {
	const (
		noted  = "[a:not-covered b] [shop/web?] [deployment-not-rendered@b/r.yaml]"
		warned = "[a:not-covered b] [shop/web?] [deployment-not-rendered@b/r.yaml never-drained@b/r.yaml]"
	)
	chart := func(helm, values string) sample.Files {
		remote := sample.With(remoteChart("a"), "chart: web", "chart: web, helm: {"+helm+"}")
		return sample.Files{"apps.yaml": sample.Join(remote, application("b", "path: b")), "b/r.yaml": undrained, "a/values.yaml": values}
	}
	runCases(t, []checkCase{
		{name: "inline values", files: chart(`values: "image: a\nreplicaCount: 0"`, ""), want: noted},
		{name: "a parameter", files: chart("parameters: [{name: server.replicas, value: '0'}]", ""), want: noted},
		{name: "a value file", files: chart("valueFiles: [$values/a/values.yaml]", "replicas: 0"), want: noted},
		{name: "other numbers", files: chart("valueFiles: [$values/a/values.yaml]", "replicas: 10 # not replicas: 0\nminReplicas: 0"), want: warned},
		{
			name:  "a Flux HelmRelease",
			files: sample.Files{"web/r.yaml": undrained, "web/h.yaml": "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: a}, spec: {values: {replicaCount: 0}}}"},
			want:  "[a:not-covered web] [/web?] [deployment-not-rendered@web/r.yaml]",
		},
		{
			name:  "a remote base",
			files: sample.Files{"web/r.yaml": undrained, "web/kustomization.yaml": "resources: ['https://git.example.com/others/web//base', r.yaml]\npatches: [{target: {name: other}, patch: '- {op: add, path: /spec/replicas, value: 0}'}]"},
			want:  "[web:partly-rendered] [/web?] [deployment-not-rendered@web/r.yaml]",
		},
	})
}

func TestHowAnApplicationSyncsDecides(t *testing.T) {
	const (
		quiet     = "[web] [shop/web] []"
		declared  = "[web] [shop/web] [replicas-declared@web/pair.yaml]"
		undecided = "[web:partly-rendered] [shop/web] [replicas-declared@web/pair.yaml]"
		replace   = "syncPolicy: {syncOptions: [Replace=true]}"
		plugin    = "path: web, plugin: {name: standdown}"
	)
	web := func(source string, spec ...string) sample.Files {
		return sample.Files{"argo/web.yaml": application("web", source, spec...), "web/pair.yaml": webPair}
	}
	rule := func(fields string) sample.Files {
		return web("path: web", respect, "ignoreDifferences: [{"+fields+"}]")
	}
	jq := func(expression string) sample.Files {
		return rule("group: apps, kind: Deployment, jqPathExpressions: ['" + expression + "']")
	}
	with := func(files sample.Files, nameText ...string) sample.Files {
		for i := 0; i < len(nameText); i += 2 {
			files[nameText[i]] = nameText[i+1]
		}
		return files
	}
	const key = "resource.customizations.ignoreDifferences.apps_Deployment: 'jsonPointers: [/spec/replicas]'"
	settings := func(data string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-cm}\ndata: {" + data + "}\n"
	}
	guarded := Options{Guarded: true}
	runCases(t, []checkCase{
		{name: "a rule that is respected", files: web("path: web", ignoreCount, respect), want: quiet},
		{name: "one that is not", files: web("path: web", ignoreCount), want: "[web] [shop/web] [ignore-rule-incomplete@argo/web.yaml replicas-declared@web/pair.yaml]"},
		{name: "one in an Application with no pair", files: with(web("path: web", ignoreCount), "web/pair.yaml", deployment), want: "[web] [] []"},
		{
			name: "also if its directory is named", paths: "argo", files: with(web("path: web", ignoreCount), "web/pair.yaml", deployment, "argo/root.yaml", application("root", "path: argo")),
			want: "[root web] [] []",
		},
		{
			name:  "but not if it was not read",
			files: with(web("path: web", ignoreCount, respect), "argo/far.yaml", sample.With(application("far", "chart: web", ignoreCount), origin, "https://charts.example.com")),
			want:  "[far:not-covered web] [shop/web] [ignore-rule-incomplete@argo/far.yaml]",
		},
		{
			name:  "or it is a set's, and one Application has a pair",
			files: sample.Files{"argo/set.yaml": applicationSet("{list: {elements: [{a: blog}, {a: web}]}}", application("'{{a}}'", "path: '{{a}}'", ignoreCount)), "blog/d.yaml": sample.Deployment("blog"), "web/pair.yaml": webPair},
			want:  "[blog web] [shop/web] [ignore-rule-incomplete@argo/set.yaml replicas-declared@web/pair.yaml]",
		},
		{name: "a field that the API server drops", files: rule("group: apps, kind: Deployment, jsonpointers: [/spec/replicas]"), want: declared},
		{name: "no rule", files: web("path: web", respect), want: declared},
		{name: "by name", files: rule("group: '*', kind: '{Deployment,Job}', name: web, namespace: shop, jsonPointers: [/spec/replicas]"), want: quiet},
		{name: "another name", files: rule("group: apps, kind: Deployment, name: 'w*', jsonPointers: [/spec/replicas]"), want: declared},
		{name: "another namespace", files: rule("group: apps, kind: Deployment, namespace: blog, jsonPointers: [/spec/replicas]"), want: declared},
		{name: "another field", files: rule("group: apps, kind: Deployment, jsonPointers: [/spec/paused]"), want: declared},
		{name: "by manager", files: rule("group: apps, kind: Deployment, managedFieldsManagers: [rollouts-controller]"), want: quiet},
		{name: "another manager", files: rule("group: apps, kind: Deployment, managedFieldsManagers: [kube-controller-manager]"), want: declared},
		{name: "jq", files: jq(`select(.metadata.name | startswith("w")) | .spec.replicas`), want: quiet},
		{name: "jq that selects others", files: jq(`select(.metadata.labels.canary == "true") | .spec.replicas`), want: declared},
		{name: "jq that matches only git's count", files: jq(`.spec.replicas | select(. > 0)`), want: declared},
		{name: "broken jq", files: jq(`.spec.replicas |`), want: undecided, says: "it is not valid"},
		{name: "jq that would never end", files: jq(`last(repeat(.)).spec.replicas`), want: undecided, says: "it uses the function repeat"},
		{name: "argocd-cm", files: with(web("path: web", respect), "install/cm.yaml", settings(key)), want: quiet},
		{name: "argocd-cm without the option", files: with(web("path: web"), "install/cm.yaml", settings(key)), want: declared},
		{name: "argocd-cm for all", files: with(web("path: web", respect), "install/cm.yaml", settings(strings.Replace(key, "apps_Deployment", "all", 1))), want: quiet},
		{name: "argocd-cm's older form", files: with(web("path: web", respect), "install/cm.yaml", settings(`resource.customizations: 'apps/Deployment: {ignoreDifferences: "jsonPointers: [/spec/replicas]"}'`)), want: quiet},
		{name: "the chart's values", files: with(web("path: web", respect), "install/values.yaml", "configs: {cm: {admin.enabled: false, "+key+"}}"), want: quiet},
		{name: "another Argo CD's", files: with(web("path: web", respect), "other/cm.yaml", settings(key), "argo/install/cm.yaml", settings("")), want: declared},
		{
			name:  "the one that is deployed",
			files: with(web("path: web", respect), "argo/old/cm.yaml", settings(key), "install/cm.yaml", settings(""), "argo/cd.yaml", application("cd", "path: install")),
			want:  "[cd web] [shop/web] [replicas-declared@web/pair.yaml]",
		},
		{name: "the plugin", files: web(plugin), want: quiet},
		{name: "the plugin's parameters", files: web("path: ., plugin: {name: standdown, parameters: [{name: directory, string: '{recurse: true, include: web/*}'}]}"), want: quiet},
		{name: "a wrong parameter", files: web("path: web, plugin: {name: standdown, parameters: [{name: mod, string: mark}]}"), want: "[web:failed web/pair.yaml:not-covered] [] []"},
		{
			name:  "the plugin does not see a Rollout in another Application",
			files: with(web(plugin), "web/pair.yaml", deployment, "argo/r.yaml", application("r", "path: r"), "r/r.yaml", rollout),
			want:  "[r web] [shop/web] [replicas-declared@web/pair.yaml]",
		},
		{
			name:  "unless it is told",
			files: with(web(plugin), "web/pair.yaml", sample.Deployment("web", "annotations: {standdown/rollout: web}"), "argo/r.yaml", application("r", "path: r"), "r/r.yaml", rollout),
			want:  "[r web] [shop/web] []",
		},
		{name: "the plugin under a replace", options: guarded, files: web(plugin, replace), want: "[web] [shop/web] [replaced-on-sync@web/pair.yaml]"},
		{name: "the guard", options: guarded, files: web("path: web", ignoreCount, replace), want: quiet},
		{name: "the guard drains nothing unasked", options: guarded, files: with(web("path: web"), "web/pair.yaml", sample.Join(deployment, undrained)), want: "[web] [shop/web] [never-drained@web/pair.yaml]"},
		{
			name: "nor sees a Deployment created anew", options: guarded,
			files: with(web("path: web"), "web/pair.yaml", sample.Join(sample.Deployment("web", "annotations: {argocd.argoproj.io/sync-options: 'Force=true,Replace=true'}"), rollout)),
			want:  "[web] [shop/web] [replaced-on-sync@web/pair.yaml]",
		},
	})
}
