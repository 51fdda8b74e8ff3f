package repo

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/sample"
)

const (
	origin      = "https://git.example.com/team/gitops.git"
	ignoreCount = "ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"
	respect     = "syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}"
)

var (
	deployment = sample.Deployment("web")
	rollout    = sample.Rollout("web")
	webPair    = sample.Pair("web")
	undrained  = sample.With(rollout, "    scaleDown: progressively\n", "")
)

// application deploys to the namespace shop of its own cluster. source is what its source has beside
// the repository, and each of spec is another line of its spec.
func application(name, source string, spec ...string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: %s
spec:
  project: default
  source: {repoURL: %q, %s}
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
  %s
`, name, origin, source, strings.Join(spec, "\n  "))
}

func remoteChart(name string) string {
	return sample.With(application(name, "chart: web"), origin, "https://charts.example.com")
}

func applicationSet(generators, template string) string {
	_, fromMetadata, _ := strings.Cut(template, "metadata:")
	return "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: set}\nspec:\n  generators: [" + generators + "]\n  template:\n    metadata:" +
		strings.ReplaceAll(fromMetadata, "\n", "\n    ") + "\n"
}

func autoscaler(apiVersion, kind string) string {
	return "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec:\n  minReplicas: 5\n" +
		fmt.Sprintf("  scaleTargetRef: {apiVersion: %s, kind: %s, name: web}\n", apiVersion, kind)
}

func runGit(t *testing.T, dir string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Fatal("these tests need git on the PATH")
	}
	if _, err := boundary.Git(t.Context(), dir, append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...); err != nil {
		t.Fatal(err)
	}
}

// enter makes a checkout that was cloned over SSH, and makes it the working directory.
func enter(t *testing.T, files sample.Files) string {
	t.Helper()
	root := files.Write(t)
	runGit(t, root, "init", "--quiet")
	runGit(t, root, "remote", "add", "upstream", "git@Git.example.com:team/gitops")
	t.Chdir(root)
	return root
}

func check(t *testing.T, options Options, paths ...string) finding.Report {
	t.Helper()
	report, err := Check(t.Context(), paths, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// outline has the applications, the pairs and the findings of a report. An application with no status
// was rendered, and a pair with a question mark lacks its Deployment.
func outline(r finding.Report) string {
	var apps, pairs, findings []string
	for _, a := range r.Applications {
		apps = append(apps, strings.TrimSuffix(a.Name+":"+string(a.Status), ":rendered"))
	}
	for _, p := range r.Pairs {
		name := p.Namespace + "/" + p.Deployment
		if !p.DeploymentRendered {
			name += "?"
		}
		pairs = append(pairs, name)
	}
	for _, f := range r.Findings {
		// Nearly every sound pair has these, and they have a test of their own.
		if f.Name != finding.GapOnWayIn.Name && f.Name != finding.GapOnWayBack.Name {
			findings = append(findings, f.Name+"@"+filepath.ToSlash(f.File))
		}
	}
	return fmt.Sprint(apps, pairs, findings)
}

type checkCase struct {
	name    string
	files   sample.Files
	options Options
	// paths is "." if empty.
	paths string
	want  string
	// says is a part of a finding or of the coverage.
	says string
}

func runCases(t *testing.T, cases []checkCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			enter(t, c.files)
			report := check(t, c.options, strings.Fields(cmp.Or(c.paths, "."))...)
			text := string(finding.Text(report.Findings, false)) + string(report.Coverage())
			if got := outline(report); got != c.want || !strings.Contains(text, c.says) {
				t.Errorf("\n got %s\nwant %s, saying %q\n%s", got, c.want, c.says, text)
			}
		})
	}
}
