package main

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/cmp"
	"github.com/standdown/standdown/controller"
	"github.com/standdown/standdown/hooks"
	"github.com/standdown/standdown/internal/cli"
	"github.com/standdown/standdown/internal/cluster/metric"
	"github.com/standdown/standdown/internal/cluster/report"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/hookspec"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/transform"
)

const module = "github.com/standdown/standdown/"

// pins is the public surface, a line for each thing that a user's program may rely on.
type pins []string

func (p *pins) add(format string, args ...any) {
	*p = append(*p, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")+"\n")
}

// surface lets the golden file grow, and never shrink.
func surface(pinned string) (string, error) {
	var p pins
	p.addCommands()
	p.addNames()
	p.addFunctions(cmp.Generate, transform.Render, transform.Check, transform.Inspect, hooks.PreSync, hooks.PostSync, controller.Run, controller.AddToManager)
	p.addFunctions(transform.Judge, transform.ReadPart)
	if err := errors.Join(p.addHookArguments(), p.addExported(".")); err != nil {
		return "", err
	}
	slices.Sort(p)
	for line := range strings.Lines(pinned) {
		if _, kept := slices.BinarySearch(p, line); !kept {
			return "", fmt.Errorf("this was released and has to keep working: %s", strings.TrimSpace(line))
		}
	}
	return strings.Join(slices.Compact(p), ""), nil
}

func (p *pins) addCommands() {
	for _, cmd := range commands(cli.NewRoot()) {
		p.add("command %s", cmd.CommandPath())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if cli.SharedWithKubectl(f) {
				p.add("flag %s: kubectl's", cmd.CommandPath())
				return
			}
			// Each choice has a line of its own, so that another can be added.
			for value := range strings.SplitSeq(f.Value.Type(), "|") {
				p.add("flag %s: --%s %s (%s)", cmd.CommandPath(), f.Name, value, f.DefValue)
			}
			if f.Shorthand != "" {
				p.add("flag %s: -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name)
			}
		})
	}
}

func (p *pins) addNames() {
	for _, o := range option.Table {
		p.add("option %s %s (%s) %s", o.Name, o.Type, o.Default, o.Env())
		for _, choice := range o.Choices {
			p.add("option %s=%s", o.Name, choice)
		}
	}
	for kind, terms := range map[string][]pair.Term{"label": pair.Labels, "annotation": pair.Annotations, "condition": pair.Conditions} {
		for _, term := range terms {
			p.add("%s %s", kind, term.Name)
		}
	}
	for _, manager := range []string{pair.FieldManager, pair.RestoreFieldManager} {
		p.add("field-manager %s", manager)
	}
	for _, direction := range []pair.Direction{pair.Handover, pair.Handback} {
		p.add("hold %s", pair.Move{Direction: direction, Replicas: 10})
	}
	for _, drainer := range drainers() {
		p.add("drainer %s", drainer)
	}
	for _, e := range report.Reasons {
		p.add("reason %s", e.Reason)
	}
	for _, kind := range finding.Table {
		p.add("finding %s %s", kind.Name, kind.Severity)
	}
	for _, m := range metric.All {
		p.add("metric %s %s %v", m.Name, m.Type, m.Labels)
	}
	for _, report := range reports {
		for _, f := range jsonFields(report.root, reflect.TypeOf(report.value)) {
			p.add("json %s: %s %s", report.command, f.path, f.kind)
		}
	}
}

func (p *pins) addFunctions(functions ...any) {
	for _, function := range functions {
		value := reflect.ValueOf(function)
		p.add("go %s %s", strings.TrimPrefix(runtime.FuncForPC(value.Pointer()).Name(), module), value.Type())
		for _, t := range slices.Concat(slices.Collect(value.Type().Ins()), slices.Collect(value.Type().Outs())) {
			p.addStruct(t)
		}
	}
}

func (p *pins) addStruct(t reflect.Type) {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		p.addStruct(t.Elem())
	}
	if t.Kind() != reflect.Struct || !strings.HasPrefix(t.PkgPath(), module) {
		return
	}
	for f := range t.Fields() {
		if f.IsExported() {
			p.add("go %s.%s %s", t, f.Name, f.Type)
			p.addStruct(f.Type)
		}
	}
}

// addHookArguments pins what a rendered Job passes to whichever version its image has.
func (p *pins) addHookArguments() error {
	documents, err := hookspec.Set{Deployments: []string{"a", "b"}, Marked: []string{"b"}, PostSync: true, Image: "standdown", Timeout: time.Minute}.Documents()
	if err != nil {
		return err
	}
	for _, document := range documents {
		var job batchv1.Job
		if err := yaml.Unmarshal(document, &job); err != nil {
			return err
		}
		for _, container := range job.Spec.Template.Spec.Containers {
			p.add("hook-arguments %s", strings.Join(container.Args, " "))
		}
	}
	return nil
}
