package hookspec

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/argoproj/gitops-engine/pkg/sync/hook"
	"github.com/argoproj/gitops-engine/pkg/sync/syncwaves"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/standdown/standdown/internal/sample"
)

func build(t *testing.T, change func(*Set)) sample.Objects {
	t.Helper()
	set := Set{Deployments: []string{"web", "api"}, PostSync: true, Image: sample.Image, Timeout: 10 * time.Minute}
	change(&set)
	documents, err := set.Documents()
	if err != nil {
		t.Fatal(err)
	}
	return sample.Read(t, bytes.Join(documents, []byte("---\n")))
}

func asItIs(*Set) {}

func jobsOf(t *testing.T, objects sample.Objects) []batchv1.Job {
	t.Helper()
	jobs := make([]batchv1.Job, 2)
	for i := range jobs {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects.OfKind("Job")[i].Object, &jobs[i]); err != nil {
			t.Fatal(err)
		}
	}
	return jobs
}

func TestArgoCDRunsRBACFirstAndDeletesItOnSuccess(t *testing.T) {
	var got []string
	for _, o := range build(t, asItIs) {
		policies := hook.DeletePolicies(o)
		got = append(got, fmt.Sprint(o.GetKind(), " ", hook.Types(o), " wave ", syncwaves.Wave(o),
			" deleted ", slices.Contains(policies, common.HookDeletePolicyHookSucceeded)))
		if !hook.IsHook(o) || o.GetKind() == "Job" && !slices.Contains(policies, common.HookDeletePolicyBeforeHookCreation) {
			t.Errorf("%s is not a hook, or is a Job that the next sync cannot run again", o.GetKind())
		}
	}
	want := []string{
		"ServiceAccount [PreSync] wave -1 deleted true", "Role [PreSync] wave -1 deleted true", "RoleBinding [PreSync] wave -1 deleted true",
		"Job [PreSync] wave 0 deleted false", "Job [PostSync] wave 0 deleted false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRoleWritesOnlyEventsAndTheNamedDeployments(t *testing.T) {
	presync := jobsOf(t, build(t, asItIs))[0]
	if env := presync.Spec.Template.Spec.Containers[0].Env; len(env) != 1 || env[0].Name != EnvJob || env[0].Value != presync.Name {
		t.Errorf("PreSync is not told which Job to read: %v", env)
	}
	got := sample.Field(build(t, asItIs).OfKind("Role")[0], "rules")
	got = strings.NewReplacer("map", "", "apiGroups:", "", "resourceNames:", "", "resources:", "", "verbs:", "", "[", "", "]", "").Replace(got)
	want := "apps api web deployments get patch apps api web deployments/scale patch apps api web deployments/status patch " +
		"argoproj.io rollouts get list autoscaling horizontalpodautoscalers list keda.sh scaledobjects list  events create " +
		"batch " + presync.Name + " jobs get"
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestJobsEndEvenIfTheirPodsCannotStart(t *testing.T) {
	for i, job := range jobsOf(t, build(t, asItIs)) {
		if got, want := *job.Spec.ActiveDeadlineSeconds, []int64{300, 900}[i]; got != want {
			t.Errorf("%s has a deadline of %d s, not %d", job.Name, got, want)
		}
	}
}

func TestPodsLeaveTheUserToTheImageOrTheCluster(t *testing.T) {
	for _, job := range jobsOf(t, build(t, asItIs)) {
		pod := job.Spec.Template.Spec
		if c := pod.SecurityContext; !*c.RunAsNonRoot || c.RunAsUser != nil || c.RunAsGroup != nil || c.FSGroup != nil || pod.Containers[0].SecurityContext.RunAsUser != nil {
			t.Errorf("%s: %v", job.Name, &pod)
		}
	}
}

func TestNamesDependOnlyOnTheSetOfDeployments(t *testing.T) {
	name := func(deployments ...string) string {
		return jobsOf(t, build(t, func(s *Set) { s.Deployments = deployments }))[1].Name
	}
	if name("a", "b") != name("b", "a", "a") || name("a", "b") == name("ab") || len(name(strings.Repeat("x", 253))) > 63 {
		t.Errorf("names: %s %s %s", name("a", "b"), name("b", "a", "a"), name("ab"))
	}
}

func TestPodTemplateIsPatched(t *testing.T) {
	const patch = "spec:\n  tolerations: [{operator: Exists}]\n  securityContext: {seccompProfile: null}\n  containers:\n    - {name: standdown, resources: {limits: {memory: 1Gi}}}\n"
	for _, job := range jobsOf(t, build(t, func(s *Set) { s.PodTemplate = patch })) {
		pod := job.Spec.Template.Spec
		limits := pod.Containers[0].Resources.Limits
		if len(pod.Tolerations) != 1 || pod.SecurityContext.SeccompProfile != nil || pod.Containers[0].Image != sample.Image || limits.Memory().String() != "1Gi" || limits.Cpu().IsZero() {
			t.Errorf("got %v", &pod)
		}
	}
	_, err := Set{Image: sample.Image, PodTemplate: "spec: {containers: [{name: hook, imagePullPolicy: Always}]}"}.Documents()
	if !strings.Contains(fmt.Sprint(err), "own container is called standdown") {
		t.Errorf("for a container of another name: %v", err)
	}
}

func TestAPodSeesThatItWasRenamed(t *testing.T) {
	pod := jobsOf(t, build(t, func(s *Set) { s.MayBeRenamed = true }))[0].Spec.Template.Spec
	verify := func(serviceAccount string) error {
		return VerifyNotRenamed(func(name string) string {
			variable := pod.Containers[0].Env[slices.IndexFunc(pod.Containers[0].Env, func(v corev1.EnvVar) bool { return v.Name == name })]
			if variable.ValueFrom != nil && variable.ValueFrom.FieldRef.FieldPath == "spec.serviceAccountName" {
				return serviceAccount
			}
			return variable.Value
		})
	}
	if same, renamed := verify(pod.ServiceAccountName), verify("eu-"+pod.ServiceAccountName); same != nil || renamed == nil {
		t.Errorf("under its own name: %v; renamed: %v", same, renamed)
	}
}
