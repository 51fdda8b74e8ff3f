package e2e

import (
	"fmt"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

func TestHooksPassTheRestrictedPodSecurityLevel(t *testing.T) {
	s := newScene(t)
	s.kubectl("", "label", "namespace", s.ns, "pod-security.kubernetes.io/warn=restricted")
	kubectl, err := tools.Kubectl.Path()
	s.must(err)
	create := func(args ...string) result {
		rendered := s.run(joined(web, 5), s.Standdown, append([]string{"render", "-", "--hooks=always", "--hook-image=" + bed.HookImage}, args...)...)
		s.expect(rendered, 0)
		return s.run(rendered.stdout, kubectl, "create", "--filename=-", "--selector=standdown/hook", "--dry-run=server", "--warnings-as-errors", "--namespace="+s.ns)
	}
	s.await(func() error {
		if r := create("--hook-pod-template={spec: {hostNetwork: true}}"); r.code == 0 {
			return fmt.Errorf("the level is not checked yet: %s", r)
		}
		return nil
	})
	s.expect(create(), 0, "presync", "postsync")
}

func TestHooksThatKustomizeRenamedStopTheSync(t *testing.T) {
	s := newScene(t)
	kustomize, err := tools.Kustomize.Path()
	s.must(err)
	function := fmt.Sprintf("apiVersion: standdown/v1alpha1\nkind: Standdown\nmetadata:\n  name: standdown\n  annotations:\n"+
		"    config.kubernetes.io/function: 'exec: {path: %s}'\nspec: {hook-image: %q, hooks: presync}\n", s.Standdown, bed.HookImage)
	build := func(outer string) sample.Files {
		dir := sample.Files{
			"base/kustomization.yaml": "resources: [web.yaml]\ntransformers: [standdown.yaml]\n",
			"base/web.yaml":           joined(web, 1),
			"base/standdown.yaml":     function,
			"kustomization.yaml":      "resources: [base]\nnamespace: " + s.ns + "\n" + outer,
		}.Write(t)
		built := s.run("", kustomize, "build", "--enable-alpha-plugins", "--enable-exec", dir)
		s.expect(built, 0)
		return sample.Files{"built.yaml": built.stdout}
	}
	app := s.newApp(bed.AppSettings{Source: bed.Native})
	s.must(app.Release(s.ctx, build("")))
	if err := app.Release(s.ctx, build("namePrefix: eu-\n")); err == nil {
		t.Fatal("the sync succeeded with hooks for a Deployment that it does not have")
	}
	runs := s.HookRuns(s.ns)
	s.contains(runs[len(runs)-1].Log, "renamed to eu-standdown-", "outermost kustomization")
}
