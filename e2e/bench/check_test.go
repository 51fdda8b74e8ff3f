//go:build unix

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/sample"
)

const gitOpsApplication = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s}
spec:
  source: {repoURL: "https://git.example.com/gitops.git", path: %[2]s}
  destination: {name: in-cluster, namespace: %[1]s}
  ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]
  syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}
`

// gitOps writes an app of apps. Every other app is a chart and the rest are kustomizations, each with
// a pair, a Service and a ConfigMap.
func gitOps(b *testing.B, apps int) string {
	b.Helper()
	b.Setenv("PATH", filepath.Dir(program(b, tools.Helm3))+string(os.PathListSeparator)+os.Getenv("PATH"))
	files := sample.Files{"root.yaml": fmt.Sprintf(gitOpsApplication, "root", "argocd")}
	for i := range apps {
		name := fmt.Sprint("app", i)
		manifests := sample.Join(sample.Deployment(name)+workloadDetails, sample.Rollout(name), sample.Service(name), fmt.Sprintf(configMap, name))
		dir := "charts/" + name
		if i%2 == 0 {
			files[dir+"/Chart.yaml"], files[dir+"/values.yaml"] = "apiVersion: v2\nname: "+name+"\nversion: 1.0.0\n", "replicas: 5\n"
			files[dir+"/templates/all.yaml"] = strings.ReplaceAll(manifests, "replicas: 5", "replicas: {{ .Values.replicas }}")
		} else {
			dir = "kustomizations/" + name
			files[dir+"/kustomization.yaml"] = "resources: [all.yaml]\nimages:\n  - {name: registry.example.com/app, newTag: '2'}\n"
			files[dir+"/all.yaml"] = manifests
		}
		files["argocd/"+name+".yaml"] = fmt.Sprintf(gitOpsApplication, name, dir)
	}
	root := files.Write(b)
	for _, args := range [][]string{{"init", "--quiet"}, {"remote", "add", "origin", "https://git.example.com/gitops.git"}} {
		if output, err := exec.CommandContext(b.Context(), "git", append([]string{"-C", root}, args...)...).CombinedOutput(); err != nil {
			b.Fatal(err, string(output))
		}
	}
	return root
}

// expectChecked makes sure that what was timed did the work.
func (r *runner) expectChecked(b *testing.B, apps int) {
	b.Helper()
	var report finding.Report
	output, err := os.ReadFile(r.output)
	if err == nil {
		err = json.Unmarshal(output, &report)
	}
	if err != nil || report.Count(finding.Rendered) != apps+1 || len(report.Pairs) != apps {
		b.Fatalf("%s rendered %d applications with %d pairs: %v", r.name, report.Count(finding.Rendered), len(report.Pairs), err)
	}
}

func BenchmarkCheckOfARepository(b *testing.B) {
	const inTurn = `cd "$1"; for dir in charts/*; do helm template "$dir"; done; for dir in kustomizations/*; do "$2" build "$dir"; done`
	root := gitOps(b, 200)
	ours := command("standdown", standdown(b), "check", root, "--output=json")
	race(b, ours, command("in-turn", "sh", "-ec", inTurn, "sh", root, program(b, tools.Kustomize)))
	ours.expectChecked(b, 200)
}

func BenchmarkCheckOfTenTimesTheRepository(b *testing.B) {
	binary := standdown(b)
	large := command("large", binary, "check", gitOps(b, 2000), "--output=json")
	race(b, large, command("small", binary, "check", gitOps(b, 200), "--output=json"))
	large.expectChecked(b, 2000)
}
