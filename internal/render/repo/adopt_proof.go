package repo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/transform"
)

// prove shows that the plugin starts from the very objects that Argo CD renders now, and that it can
// transform them. All that then differs is what it edits.
func (a *adoption) prove(native []*unit, text []byte) error {
	var rewritten contents
	if err := rewritten.scan([]manifest.File{{Name: a.declared.at.File, Data: text}}); err != nil {
		return err
	}
	switched, err := a.applications(rewritten.declared[0])
	if err != nil {
		return fmt.Errorf("through the plugin: %w", err)
	}
	objects, pairs := 0, 0
	for i, u := range switched {
		if err := a.compare(native[i], u); err != nil {
			return err
		}
		for _, request := range u.sources {
			if !request.Plugin {
				continue
			}
			// The sidecar knows the image.
			request.Options.HookImage = "standdown"
			result, err := transform.Render(request)
			if err != nil {
				return fmt.Errorf("through the plugin: %w", err)
			}
			for _, p := range result.Pairs {
				if p.Mode != "" {
					pairs++
				}
			}
		}
		objects += len(u.objects)
	}
	for _, f := range a.judge(switched).Findings {
		if f.Name == finding.ReplicasDeclared.Name {
			return fmt.Errorf("%s would still declare its count; %s", f.Object, f.Remedy)
		}
		// The switch changes nothing about what only check reports.
		if finding.Named(f.Name).IsIn(finding.InRender) {
			a.notef("%s:%d: %s: %s [%s]", f.File, f.Line, f.Object, f.Message, f.Name)
		}
	}
	a.notef("both forms render the same objects but for standdown's edits (applications: %d, objects: %d, pairs: %d)", len(switched), objects, pairs)
	return nil
}

// compare excuses an object that differs between two native renders too, such as one with a random password.
func (a *adoption) compare(native, switched *unit) error {
	differing := differences(native, switched)
	if len(differing) == 0 {
		return nil
	}
	again := a.applicationUnit(a.inFile, native.app, native.at)
	again.read()
	unstable := differences(native, again)
	for _, name := range differing {
		if !slices.Contains(unstable, name) || len(native.objects) != len(switched.objects) {
			return fmt.Errorf("through the plugin, %s of %s would differ", name, native.name)
		}
	}
	a.notef("not compared, since every render gives another: %s", strings.Join(differing, ", "))
	return nil
}

// differences names the objects that are not the same in both.
func differences(a, b *unit) (names []string) {
	contents := map[string]*[2]string{}
	for side, u := range []*unit{a, b} {
		for _, o := range u.objects {
			if contents[o.String()] == nil {
				contents[o.String()] = &[2]string{}
			}
			data, err := o.JSON()
			if err != nil {
				data = o.Text()
			}
			contents[o.String()][side] += string(data)
		}
	}
	for name, both := range contents {
		if both[0] != both[1] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
