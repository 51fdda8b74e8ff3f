package e2e

import (
	"fmt"
	"testing"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

func TestPluginHooksPassTheRestrictedPodSecurityLevel(t *testing.T) {
	s := scene.New(t)
	s.Kubectl("", "label", "namespace", s.NS, "pod-security.kubernetes.io/warn=restricted")
	kubectl, err := tools.Kubectl.Path()
	s.Must(err)
	create := func(args ...string) scene.Result {
		rendered := s.Run(joined(web, 5), s.Bed.Standdown, append([]string{"render", "-", "--hooks=always", "--hook-image=" + bed.HookImage}, args...)...)
		s.Expect(rendered, 0)
		return s.Run(rendered.Stdout, kubectl, "create", "--filename=-", "--selector=standdown/hook", "--dry-run=server", "--warnings-as-errors", "--namespace="+s.NS)
	}
	s.Await(func() error {
		if r := create("--hook-pod-template={spec: {hostNetwork: true}}"); r.Code == 0 {
			return fmt.Errorf("the level is not checked yet: %s", r)
		}
		return nil
	})
	s.Expect(create(), 0, "presync", "postsync")
}

func TestPluginHooksThatKustomizeRenamedStopTheSync(t *testing.T) {
	s := scene.New(t)
	kustomize, err := tools.Kustomize.Path()
	s.Must(err)
	function := fmt.Sprintf("apiVersion: standdown/v1alpha1\nkind: Standdown\nmetadata:\n  name: standdown\n  annotations:\n"+
		"    config.kubernetes.io/function: 'exec: {path: %s}'\nspec: {hook-image: %q, hooks: presync}\n", s.Bed.Standdown, bed.HookImage)
	build := func(outer string) sample.Files {
		dir := sample.Files{
			"base/kustomization.yaml": "resources: [web.yaml]\ntransformers: [standdown.yaml]\n",
			"base/web.yaml":           joined(web, 1),
			"base/standdown.yaml":     function,
			"kustomization.yaml":      "resources: [base]\nnamespace: " + s.NS + "\n" + outer,
		}.Write(t)
		built := s.Run("", kustomize, "build", "--enable-alpha-plugins", "--enable-exec", dir)
		s.Expect(built, 0)
		return sample.Files{"built.yaml": built.Stdout}
	}
	app := s.NewApp(bed.AppSettings{Source: bed.Native})
	s.Must(app.Release(s.Ctx, build("")))
	if err := app.Release(s.Ctx, build("namePrefix: eu-\n")); err == nil {
		t.Fatal("the sync succeeded with hooks for a Deployment that it does not have")
	}
	runs := s.HookRuns(s.NS)
	s.Contains(runs[len(runs)-1].Log, "renamed to eu-standdown-", "outermost kustomization")
}
