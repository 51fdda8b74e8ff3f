package repo

import (
	"cmp"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/sample"
)

func TestNotesOnThePairsThatDoNotDouble(t *testing.T) {
	const (
		both   = "gap-on-way-back gap-on-way-in"
		plain  = "path: web"
		plugin = "path: web, plugin: {name: standdown}"
	)
	atZero := sample.With(deployment, "replicas: 5", "replicas: 0")
	countless := sample.With(deployment, "  replicas: 5\n", "")
	inWave := func(object, wave string) string {
		return sample.With(object, "name: web\n", "name: web\n  annotations: {argocd.argoproj.io/sync-wave: '"+wave+"'}\n")
	}
	twice := deployment + "          env: [{name: MODE, value: a}, {name: MODE, value: b}]\n"
	vpa := func(apiVersion, kind string) string {
		return "{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler, metadata: {name: web}, spec: {targetRef: {apiVersion: " + apiVersion + ", kind: " + kind + ", name: web}}}\n"
	}
	labelling := sample.With(rollout, "canary: {}", "canary: {stableMetadata: {labels: {role: stable}}, canaryMetadata: {labels: {role: canary}}}")
	selecting := func(label string) string {
		return sample.With(sample.Service("web"), "app: web\n", "app: web\n    "+label+"\n")
	}
	for _, c := range []struct {
		name, source, spec string
		objects            []string
		// want and guarded are the notes without and with the guard.
		want, guarded, says string
	}{
		{name: "at 0", objects: []string{atZero, undrained}, want: both, says: "sets the Deployment to 0"},
		{name: "no count", objects: []string{countless, rollout}, want: both, says: "drops the Deployment's count"},
		{name: "doubled, and so with pods to fall back on", objects: []string{deployment, rollout}},
		{name: "a count that syncs leave alone", spec: ignoreCount + "\n  " + respect, objects: []string{deployment, rollout}, want: "gap-on-way-back"},
		{name: "a 0 that the plugin strips", source: plugin, objects: []string{atZero, inWave(rollout, "1")}, want: "gap-on-way-back"},
		{name: "both at 0", objects: []string{atZero, sample.With(rollout, "replicas: 5", "replicas: 0")}},
		{name: "Recreate asks for a gap", objects: []string{atZero + "  strategy: {type: Recreate}\n", rollout}},
		{name: "silenced", objects: []string{sample.With(atZero, "name: web\n", "name: web\n  annotations: {standdown/ignore: gap-on-way-in}\n"), rollout}, want: "gap-on-way-back"},
		{name: "a later wave", objects: []string{inWave(atZero, "-1"), rollout}, want: both + " rollout-in-later-wave", guarded: "rollout-in-later-wave", says: "wave 0 and Deployment web in wave -1"},
		{name: "an earlier wave", objects: []string{inWave(atZero, "10"), inWave(rollout, "9")}, want: both},
		{name: "a later wave behind a count", objects: []string{deployment, inWave(rollout, "1")}},
		{name: "a variable twice", objects: []string{twice, rollout}, want: "repeated-key", guarded: "repeated-key", says: `name: "web", jsonPointers: [/spec/replicas]`},
		{name: "a variable twice, and the rule that works", spec: ignoreCount, objects: []string{twice, rollout}},
		{name: "a variable twice, and no count to compare", source: plugin, objects: []string{twice, rollout}, want: "gap-on-way-back"},
		{name: "a VPA on the Deployment", objects: []string{deployment, rollout, vpa("apps/v1", "Deployment")}, want: "vpa-on-deployment", guarded: "vpa-on-deployment"},
		{name: "a VPA on the Rollout", objects: []string{deployment, rollout, vpa("argoproj.io/v1alpha1", "Rollout")}},
		{name: "a Service for the stable pods", objects: []string{deployment, labelling, selecting("role: stable")}, want: "service-needs-rollout", guarded: "service-needs-rollout", says: "take role out"},
		{name: "Services for the canary, and for all", objects: []string{deployment, labelling, selecting("role: canary"), sample.Service("web")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			enter(t, sample.Files{"app.yaml": application("web", cmp.Or(c.source, plain), c.spec), "web/all.yaml": sample.Join(c.objects...)})
			for guarded, want := range map[bool]string{false: c.want, true: c.guarded} {
				report := check(t, Options{Guarded: guarded}, ".")
				var notes []string
				for _, f := range report.Findings {
					if f.Severity == finding.Note {
						notes = append(notes, f.Name)
					}
				}
				text := string(finding.Text(report.Findings, false))
				if strings.Join(notes, " ") != want || len(report.Pairs) != 1 || !guarded && !strings.Contains(text, c.says) {
					t.Errorf("guarded: %t: want %q saying %q, got\n%s%s", guarded, want, c.says, text, report.Coverage())
				}
			}
		})
	}
}
