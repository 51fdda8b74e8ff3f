package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestTheChartsFilesAreUpToDate(t *testing.T) {
	t.Chdir("..")
	files, err := generate(os.DirFS(deployFolder))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		present, err := os.ReadFile(filepath.Join(filesFolder, name))
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(present, want) {
			t.Errorf("deploy/chart/files/%s is out of date; run `make generate`", name)
		}
	}
}

func TestEveryWebhookIsCarriedOverWhole(t *testing.T) {
	const clean = `# A comment.
---
kind: ValidatingWebhookConfiguration
webhooks:
  - {name: a, matchPolicy: Exact}
  - {name: b}
---
---
kind: ValidatingWebhookConfiguration
webhooks: [{name: c}]
`
	const want = "ValidatingWebhookConfiguration:\n- matchPolicy: Exact\n  name: a\n- name: b\n- name: c\n"
	for _, source := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n")} {
		content, err := webhooks(fstest.MapFS{"guard/webhooks.yaml": {Data: []byte(source)}})
		if err != nil {
			t.Fatal(err)
		}
		if _, got, _ := strings.Cut(string(content), "\n"); got != want {
			t.Errorf("%q gave\n%s", source, got)
		}
	}
}

func TestARoleThatTheChartWouldDropIsAnError(t *testing.T) {
	source := "kind: Role\nmetadata: {name: other}\nrules: [{verbs: [get]}]\n"
	_, err := rights(fstest.MapFS{"controller/base/rbac.yaml": {Data: []byte(source)}})
	if err == nil || !strings.Contains(err.Error(), "deploy/controller/base/rbac.yaml: the chart has no place for the Role other") {
		t.Errorf("got %v", err)
	}
}
