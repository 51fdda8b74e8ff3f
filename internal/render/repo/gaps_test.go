package repo

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"testing"
	"testing/fstest"

	"github.com/standdown/standdown/internal/sample"
)

func TestWhatNobodyCheckedIsNoFullPass(t *testing.T) {
	beside := func(name, text string) sample.Files {
		return sample.Files{name: text, "web/d.yaml": deployment, "web/kustomization.yaml": "resources: [d.yaml]"}
	}
	runCases(t, []checkCase{
		{name: "helmfile", files: beside("helmfile.yaml", "releases: [{name: web, chart: ./web}]"), want: "[helmfile.yaml:not-covered web] [] []", says: "helmfile template"},
		{name: "its template", files: beside("ops/helmfile.yaml.gotmpl", "releases: {{ .Values.all }}"), want: "[ops/helmfile.yaml.gotmpl:not-covered web] [] []"},
		{name: "its directory", files: beside("helmfile.d/10-web.yaml", "releases: []"), want: "[helmfile.d/10-web.yaml:not-covered web] [] []"},
		{name: "its lock is none", files: beside("helmfile.lock", ""), want: "[web] [] []"},
		{name: "Fleet", files: beside("ops/fleet.yaml", "helm: {values: {count: 4}}"), want: "[ops/fleet.yaml:not-covered web] [] []"},
		{name: "a Rollout in Jsonnet", files: beside("lib/rollout.libsonnet", "{spec: {workloadRef: {}}}"), want: "[lib/rollout.libsonnet:not-covered web] [] []"},
		{name: "other Jsonnet", files: beside("lib/dashboard.libsonnet", "{}"), want: "[web] [] []"},
		{
			name: "a Rollout apart from its Deployment", files: beside("canary/r.yaml", rollout),
			want: "[canary:partly-rendered web] [/web?] [deployment-not-rendered@canary/r.yaml]", says: "its count was not checked: web",
		},
		{
			name: "unless that is known", files: beside("canary/r.yaml", sample.Rollout("web", "annotations: {standdown/ignore: deployment-not-rendered}")),
			want: "[canary web] [/web?] []",
		},
		{
			name: "an unread base may have the Deployment, in whatever namespace",
			files: sample.Files{
				"a.yaml": application("web", "path: web"), "web/r.yaml": rollout,
				"web/kustomization.yaml": "namespace: blog\nresources: ['https://git.example.com/others/web//base', r.yaml]",
			},
			want: "[web:partly-rendered] [blog/web?] [deployment-not-rendered@web/r.yaml]", says: "may be in Application web",
		},
		{
			name:  "and so may an Application that is bound for another",
			files: sample.Files{"a.yaml": sample.Join(sample.With(remoteChart("a"), "shop", "blog"), application("b", "path: b")), "b/r.yaml": rollout},
			want:  "[a:not-covered b:partly-rendered] [shop/web?] [deployment-not-rendered@b/r.yaml]",
		},
	})
}

func TestAWorkloadRefIsSeenInAPackagedChart(t *testing.T) {
	for text, want := range map[string]bool{rollout: true, deployment: false, "kind: CustomResourceDefinition\nworkloadRef: {}": false} {
		var packaged bytes.Buffer
		zipper := gzip.NewWriter(&packaged)
		archive := tar.NewWriter(zipper)
		err := errors.Join(archive.AddFS(fstest.MapFS{"web/templates/a.yaml": {Data: []byte(text)}}), archive.Close(), zipper.Close())
		if got := topicsIn("web-1.0.0.tgz", packaged.Bytes()).workloadRef; err != nil || got != want {
			t.Errorf("got %t, %v for %s", got, err, text)
		}
	}
}
