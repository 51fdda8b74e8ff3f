package transform_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/sample"
	"github.com/standdown/standdown/transform"
)

var (
	web          = sample.Deployment("web")
	webRollout   = sample.Rollout("web")
	undrained    = sample.With(webRollout, "    scaleDown: progressively\n", "")
	withHooks    = transform.Options{HookImage: sample.Image}
	atZero       = sample.With(webRollout, "replicas: 5", "replicas: 0")
	withTemplate = webRollout + "  template: {metadata: {labels: {app: web}}}\n"
)

const (
	toRollout    = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}"
	toDeployment = "{apiVersion: apps/v1, kind: Deployment, name: web}"
	hookLabel    = "labels: {standdown/hook: 'true'}"
)

func hpa(target, spec string) string {
	return "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec:\n  scaleTargetRef: " + target + "\n  " + spec + "\n"
}

func keda(target, spec string) string {
	return sample.With(hpa(target, spec), "autoscaling/v2", "keda.sh/v1alpha1", "HorizontalPodAutoscaler", "ScaledObject")
}

func annotated(annotations string) string { return "annotations: {" + annotations + "}" }

func declaring(count string) string { return sample.With(web, "replicas: 5", "replicas: "+count) }

func request(options transform.Options, documents ...string) transform.Request {
	return transform.Request{Inputs: []transform.Input{{Name: "app.yaml", Data: []byte(sample.Join(documents...))}}, Options: options}
}

// render also checks that a second pass changes nothing.
func render(t *testing.T, r transform.Request) transform.Result {
	t.Helper()
	once, err := transform.Render(r)
	if err != nil {
		t.Fatalf("%v\n%s", err, r.Inputs[0].Data)
	}
	r.Inputs = []transform.Input{{Name: "once.yaml", Data: once.Manifests}}
	if twice, err := transform.Render(r); err != nil || string(twice.Manifests) != string(once.Manifests) {
		t.Fatalf("once:\n%s\ntwice: %v\n%s", once.Manifests, err, twice.Manifests)
	}
	return once
}

// summarise spells each workload's count, labels and annotations, without the prefixes of their names.
func summarise(t *testing.T, manifests []byte) string {
	t.Helper()
	var lines []string
	for _, o := range sample.Read(t, manifests) {
		if o.GetKind() == "Deployment" || o.GetKind() == "Rollout" {
			lines = append(lines, fmt.Sprint(o.GetKind()[:1], " ", sample.Field(o, "spec", "replicas"), " ", o.GetLabels(), " ", o.GetAnnotations()))
		}
	}
	return strings.NewReplacer("argocd.argoproj.io/ignore-differences:jsonPointers: [/spec/replicas]", "ignored", " map[]", "", "map", "", "standdown/", "", "argocd.argoproj.io/", "").Replace(strings.Join(lines, "; "))
}

func TestPairsAndTheirEdits(t *testing.T) {
	const (
		stripped = "D absent [managed:true] [declared-replicas:5]"
		managed  = "R 5 [managed:true] [sync-options:PruneLast=true]"
		paired   = "R 5 [sync-options:PruneLast=true]"
		stopped  = "R 0 [managed:true] [sync-options:PruneLast=true]"
	)
	deployment := func(metadata string) string { return sample.Deployment("web", metadata) }
	rollout := func(metadata string) string { return sample.Rollout("web", metadata) }
	mark := transform.Options{Mode: "mark"}
	marked := sample.Deployment("web", "labels: {standdown/managed: 'true', standdown/mode: mark}", annotated("argocd.argoproj.io/ignore-differences: 'jsonPointers: [/spec/replicas]'"))
	for _, c := range []struct {
		name    string
		options transform.Options
		in      []string
		want    string
	}{
		{name: "strip", in: []string{web, webRollout}, want: stripped + "; " + managed},
		{name: "Rollout first", in: []string{webRollout, web}, want: managed + "; " + stripped},
		{name: "mark", options: mark, in: []string{web, webRollout}, want: "D 5 [managed:true mode:mark] [ignored]; " + managed},
		{
			name: "the annotation overrides the option and an earlier label", options: mark,
			in:   []string{sample.Deployment("web", annotated("standdown/mode: strip"), "labels: {standdown/mode: mark}"), webRollout},
			want: "D absent [managed:true] [declared-replicas:5 mode:strip]; " + managed,
		},
		{name: "a marked Deployment stays marked", in: []string{deployment("labels: {standdown/mode: mark}"), webRollout}, want: "D 5 [managed:true mode:mark] [ignored]; " + managed},
		{
			name: "Force is marked", in: []string{deployment(annotated("argocd.argoproj.io/sync-options: 'Prune=false, Force=true'")), webRollout},
			want: "D 5 [managed:true mode:mark] [ignored sync-options:Prune=false, Force=true]; " + managed,
		},
		{name: "quoted count", in: []string{declaring(`"5"`), webRollout}, want: stripped + "; " + managed},
		{name: "null count", in: []string{declaring("~"), webRollout}, want: "D absent [managed:true]; " + managed},
		{name: "0 stays without hooks", in: []string{declaring("0"), webRollout}, want: "D 0 [managed:true]; " + managed},
		{name: "0 goes with hooks", options: withHooks, in: []string{declaring("0"), webRollout}, want: "D absent [managed:true]; " + managed},
		{name: "a count replaces a record", in: []string{deployment(annotated(`standdown/declared-replicas: "9"`)), webRollout}, want: stripped + "; " + managed},
		{name: "a placeholder is not recorded", in: []string{declaring("${PODS:=3}"), webRollout}, want: "D absent [managed:true]; " + managed},
		{name: "a placeholder is marked", options: mark, in: []string{declaring("${PODS}"), webRollout}, want: "D ${PODS} [managed:true mode:mark] [ignored]; " + managed},
		{name: "the Rollout at 0", options: withHooks, in: []string{web, atZero}, want: "D 5; " + stopped},
		{name: "the Rollout at 0, marked", options: mark, in: []string{web, atZero}, want: "D 5; " + stopped},
		{name: "the Rollout at 0 after an earlier mark", in: []string{marked, atZero}, want: "D 5; " + stopped},
		{name: "the Rollout at 0, taken over", options: transform.Options{TakeOver: true}, in: []string{web, atZero}, want: "D 5 [drain:progressively]; " + stopped},
		{name: "the Rollout at 0 behind a placeholder", in: []string{declaring("$PODS"), atZero}, want: "D $PODS; " + stopped},
		{name: "both at 0", options: withHooks, in: []string{declaring("0"), atZero}, want: "D absent [managed:true]; " + stopped},
		{name: "one Rollout of two at 0", in: []string{web, atZero, sample.With(webRollout, "name: web", "name: trial")}, want: stripped + "; " + stopped + "; " + managed},
		{
			name: "the Rollout at 0 and another elsewhere", in: []string{deployment(annotated("standdown/rollout: far")), atZero},
			want: "D absent [managed:true] [declared-replicas:5 rollout:far]; " + stopped,
		},
		{name: "the Rollout at 0 with an HPA, which sleeps", in: []string{web, atZero, hpa(toRollout, "minReplicas: 2")}, want: "D 5; " + stopped},
		{name: "the Rollout at 0 with an HPA that wakes it", in: []string{web, atZero, hpa(toRollout, "minReplicas: 0")}, want: stripped + "; " + stopped},
		{name: "the Rollout at 0 with KEDA", in: []string{web, atZero, keda(toRollout, "")}, want: stripped + "; " + stopped},
		{
			name: "stripping undoes an earlier mark", in: []string{sample.With(marked, "annotations: {", "annotations: {standdown/mode: strip, "), webRollout},
			want: "D absent [managed:true] [declared-replicas:5 mode:strip]; " + managed,
		},
		{name: "a template too", in: []string{web, withTemplate}, want: "D 5; R 5"},
		{name: "a template too, and named by the Deployment", in: []string{deployment(annotated("standdown/rollout: web")), withTemplate}, want: "D 5 [rollout:web]; R 5"},
		{name: "a template that counts as empty", in: []string{web, webRollout + "  template: {metadata: {labels: {}}, spec: {containers: []}}\n"}, want: stripped + "; " + managed},
		{name: "a version that is not served", in: []string{web, sample.With(webRollout, "apps/v1", "apps/v1beta2")}, want: "D 5; R 5"},
		{name: "the hooks' label on both", in: []string{deployment(hookLabel), rollout(hookLabel)}, want: "D absent [hook:true managed:true] [declared-replicas:5]; R 5 [hook:true managed:true] [sync-options:PruneLast=true]"},
		{name: "unmanaged", in: []string{web, undrained}, want: "D 5; " + paired},
		{name: "opted out", in: []string{deployment(annotated("standdown/drain: never")), webRollout}, want: "D 5 [drain:never]; R 5"},
		{
			name: "standdown alone", in: []string{deployment(annotated("standdown/drain: onsuccess")), undrained},
			want: "D absent [managed:true] [declared-replicas:5 drain:onsuccess]; " + managed,
		},
		{name: "drain without a Rollout", in: []string{deployment(annotated("standdown/drain: onsuccess"))}, want: "D 5 [drain:onsuccess]"},
		{name: "Rollout elsewhere", in: []string{deployment(annotated("standdown/rollout: web"))}, want: "D absent [managed:true] [declared-replicas:5 rollout:web]"},
		{name: "Rollout not elsewhere after all", in: []string{deployment(annotated("standdown/rollout: web")), undrained}, want: "D 5 [rollout:web]; " + paired},
		{name: "one draining Rollout of two", in: []string{web, sample.With(undrained, "name: web", "name: trial"), webRollout}, want: stripped + "; " + managed + "; " + managed},
		{name: "the last of two Rollouts with one name", in: []string{web, webRollout, undrained}, want: "D 5; R 5; " + paired},
		{name: "a Deployment twice", in: []string{web, web, webRollout}, want: stripped + "; " + stripped + "; " + managed},
		{
			name: "sync options are joined", in: []string{web, rollout(annotated("argocd.argoproj.io/sync-options: 'Delete=false,PruneLast=false,'"))},
			want: stripped + "; R 5 [managed:true] [sync-options:Delete=false,PruneLast=true]",
		},
		{name: "another group's Rollout", in: []string{web, sample.With(webRollout, "argoproj.io", "rollouts.kruise.io")}, want: "D 5; R 5"},
		{name: "a ReplicaSet", in: []string{web, sample.With(webRollout, "kind: Deployment", "kind: ReplicaSet")}, want: "D 5; R 5"},
		{name: "other namespaces", in: []string{deployment("namespace: a"), rollout("namespace: b")}, want: "D 5; R 5"},
		{name: "the Deployment names none", in: []string{web, rollout("namespace: a")}, want: stripped + "; " + managed},
		{name: "the Rollout names none", in: []string{deployment("namespace: a"), webRollout}, want: stripped + "; " + managed},
		{name: "two candidate Deployments", in: []string{deployment("namespace: a"), deployment("namespace: b"), webRollout}, want: "D 5; D 5; R 5"},
		{name: "two candidate Rollouts", in: []string{web, rollout("namespace: a"), rollout("namespace: b")}, want: "D 5; R 5; R 5"},
		{
			name: "the option decides", options: transform.Options{Namespace: "b"},
			in: []string{deployment("namespace: a"), deployment("namespace: b"), webRollout}, want: "D 5; " + stripped + "; " + managed,
		},
		{name: "the option separates", options: transform.Options{Namespace: "b"}, in: []string{web, rollout("namespace: a")}, want: "D 5; R 5"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := summarise(t, render(t, request(c.options, c.in...)).Manifests); got != c.want {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestEveryFormOfPlaceholderIsStripped(t *testing.T) {
	for _, count := range []string{"${N}", "$N", "$(N)", `"{{ .pods }}"`, `"#{Pods}"`, "<path:kv/web#pods>", "__PODS__", `"%PODS%"`, `"@pods@"`, "POD_COUNT"} {
		if got := summarise(t, render(t, request(transform.Options{}, declaring(count), webRollout)).Manifests); !strings.HasPrefix(got, "D absent [managed:true];") {
			t.Errorf("%s: got %s", count, got)
		}
	}
}

func TestARolloutThatNamesAServiceIsNotPrunedLast(t *testing.T) {
	for strategy, want := range map[string]string{
		"blueGreen: {activeService: web}":                       "absent",
		"canary: {stableService: web}":                          "absent",
		"canary: {canaryService: web}":                          "absent",
		"canary: {pingPong: {pingService: a, pongService: b}}":  "absent",
		"canary: {stableService: '', steps: [{setWeight: 20}]}": "PruneLast=true",
	} {
		out := render(t, request(transform.Options{}, web, sample.With(webRollout, "canary: {}", strategy))).Manifests
		if got := sample.Field(sample.Read(t, out).Get(t, "Rollout", "web"), "metadata", "annotations", "argocd.argoproj.io/sync-options"); got != want {
			t.Errorf("%s: got %s, want %s", strategy, got, want)
		}
	}
}

func TestMarkAddsTheCountToADeploymentsOwnIgnoreRule(t *testing.T) {
	const name = "argocd.argoproj.io/ignore-differences"
	for own, want := range map[string]string{
		"":                                "jsonPointers: [/spec/replicas]",
		"jsonPointers: [/spec/paused]":    "jsonPointers:\n- /spec/paused\n- /spec/replicas\n",
		"later: [a]":                      "jsonPointers:\n- /spec/replicas\nlater:\n- a\n",
		"jsonPointers:\n- /spec/replicas": "jsonPointers:\n- /spec/replicas",
		"jsonPointers: /spec/paused":      "jsonPointers: /spec/paused",
		"[broken":                         "[broken",
	} {
		out := render(t, request(transform.Options{Mode: "mark"}, sample.Deployment("web", annotated(fmt.Sprintf("%s: %q", name, own))), webRollout)).Manifests
		if got := sample.Read(t, out).Get(t, "Deployment", "web").GetAnnotations()[name]; got != want {
			t.Errorf("%q: got %q, want %q", own, got, want)
		}
	}
}

func TestTakeOverMovesScaleDownToTheDeployment(t *testing.T) {
	alone := sample.Rollout("elsewhere")
	objects := sample.Read(t, render(t, request(transform.Options{TakeOver: true}, web, webRollout, alone)).Manifests)
	got := fmt.Sprint(
		sample.Field(objects.Get(t, "Deployment", "web"), "metadata", "annotations", "standdown/drain"), " ",
		sample.Field(objects.Get(t, "Rollout", "web"), "spec", "workloadRef", "scaleDown"), " ",
		sample.Field(objects.Get(t, "Rollout", "elsewhere"), "spec", "workloadRef", "scaleDown"))
	if want := "progressively never progressively"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadInputNamesFileObjectAndCause(t *testing.T) {
	bad := func(metadata string) string { return sample.Deployment("web", metadata) }
	for _, c := range []struct {
		options  transform.Options
		in, want string
	}{
		{in: bad(annotated("standdown/drain: Never")), want: `app.yaml:5: Deployment web: standdown/drain is "Never"; it must be progressively or onsuccess or never`},
		{in: bad(annotated("standdown/drain: true")), want: `standdown/drain is "true"`},
		{in: bad(annotated("standdown/mode: [mark]")), want: "it must be strip or mark"},
		{in: bad(annotated("Standdown/Drain: never")), want: "would have no effect; write standdown/drain"},
		{in: bad(annotated(`standdown/rollout: ""`)), want: "it must be the name of a Rollout"},
		{in: bad(annotated("standdown/declared-replicas: many")), want: "it must be a whole number"},
		{in: bad(annotated("standdown/ignore: never-draind")), want: `"never-draind" is not the name of a finding`},
		{in: bad("labels: {standdown/managed: 'no'}"), want: `standdown/managed is "no"`},
		{in: declaring("-1"), want: `app.yaml:6: Deployment web: spec.replicas is "-1"`},
		{in: declaring("2.5"), want: "whole number"},
		{in: declaring("five"), want: "whole number"},
		{in: declaring("true"), want: "whole number"},
		{in: declaring("50%"), want: "whole number"},
		{in: declaring("[5]"), want: "whole number"},
		{in: declaring("4294967297"), want: "whole number"},
		{in: web, options: transform.Options{Mode: "delete"}, want: `option mode: "delete" is not one of strip, mark`},
		{in: web, options: transform.Options{Hooks: "always"}, want: "hook-image is not set"},
		{in: web, options: transform.Options{HookImage: sample.Image, HookPodTemplate: "tolerations: []"}, want: `unknown field "tolerations"`},
	} {
		result, err := transform.Render(request(c.options, c.in, webRollout))
		if err == nil || !strings.Contains(err.Error(), c.want) || result.Manifests != nil {
			t.Errorf("got %v and %d bytes, want %s", err, len(result.Manifests), c.want)
		}
	}
}

func ExampleRender() {
	result, err := transform.Render(transform.Request{Inputs: []transform.Input{{Name: "web.yaml", Data: []byte(`
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    standdown/rollout: web
spec:
  replicas: 5
  minReadySeconds: 10
`)}}})
	fmt.Println(string(result.Manifests), err)
	// Output:
	// apiVersion: apps/v1
	// kind: Deployment
	// metadata:
	//   name: web
	//   annotations:
	//     standdown/rollout: web
	//     standdown/declared-replicas: "5"
	//   labels:
	//     standdown/managed: "true"
	// spec:
	//   minReadySeconds: 10
	//  <nil>
}
