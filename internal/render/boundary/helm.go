package boundary

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

// Helm runs Helm 3 or 4 with a home of its own, so that input can name no plugin and leave no cache.
//
// Every value is joined to its flag, and every other argument follows "--", so none can be taken for a flag.
type Helm struct {
	// Home is a temporary directory, in which the caller may keep files too.
	Home   string
	budget *Budget
}

// WithHelm lends a Helm for the work on one chart.
func WithHelm(use func(Helm) error) error {
	home, err := os.MkdirTemp("", "standdown-helm-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	return use(Helm{Home: home, budget: RenderBudget()})
}

// Template is all that input can say to `helm template`.
type Template struct {
	ReleaseName, NameTemplate, Namespace, KubeVersion string
	APIVersions                                       []string
	// ValueFiles are absolute, and confined by the caller.
	ValueFiles []string
	Parameters []Parameter

	IncludeCRDs, SkipTests, SkipHooks, SkipSchemaValidation bool
}

// Parameter sets one value.
type Parameter struct {
	Flag ParameterFlag
	// Value is, for SetFile, an absolute path that the caller has confined.
	Name, Value string
}

// ParameterFlag says how Helm reads a parameter's value.
type ParameterFlag string

// The flags of parameters.
const (
	Set       ParameterFlag = "--set"
	SetString ParameterFlag = "--set-string"
	SetFile   ParameterFlag = "--set-file"
)

// Template renders the chart in a directory, from which no link may lead out of the tree.
func (h Helm) Template(ctx context.Context, tree Tree, chart string, t Template) ([]byte, error) {
	if err := tree.ConfineLinks(chart); err != nil {
		return nil, err
	}
	t.SkipSchemaValidation = t.SkipSchemaValidation || !schemasAreSelfContained(chart)
	args, err := t.args()
	if err != nil {
		return nil, err
	}
	return h.run(ctx, chart, args...)
}

// readsTheMachine finds the functions that Helm takes away from a chart, but leaves to a name's template.
var readsTheMachine = regexp.MustCompile(`(?s)\{\{.*(env|getHostByName)`)

func (t Template) args() ([]string, error) {
	if readsTheMachine.MatchString(t.NameTemplate) {
		return nil, fmt.Errorf("the nameTemplate %q may not read a variable or look up a host", t.NameTemplate)
	}
	args := []string{"template"}
	add := func(wanted bool, arg string) {
		if wanted {
			args = append(args, arg)
		}
	}
	for _, file := range t.ValueFiles {
		// Helm reads the flag as a line of CSV, in which a comma starts a second path and a line end may change.
		if strings.ContainsFunc(file, unicode.IsControl) {
			return nil, fmt.Errorf("the name of the value file %q has a control character", file)
		}
		args = append(args, `--values="`+strings.ReplaceAll(file, `"`, `""`)+`"`)
	}
	for _, p := range t.Parameters {
		arg, err := p.arg()
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	for _, version := range t.APIVersions {
		args = append(args, "--api-versions="+version)
	}
	add(t.NameTemplate != "", "--name-template="+t.NameTemplate)
	add(t.Namespace != "", "--namespace="+t.Namespace)
	add(t.KubeVersion != "", "--kube-version="+t.KubeVersion)
	add(t.IncludeCRDs, "--include-crds")
	add(t.SkipTests, "--skip-tests")
	add(t.SkipHooks, "--no-hooks")
	add(t.SkipSchemaValidation, "--skip-schema-validation")
	args = append(args, "--")
	add(t.ReleaseName != "", t.ReleaseName)
	return append(args, "."), nil
}

var (
	// oneName matches a name in which Helm finds no second parameter, and that does not escape the "=" after it.
	oneName    = regexp.MustCompile(`(?s)^([^\\,=]|\\.)*$`)
	comma      = regexp.MustCompile(`\\?,`)
	escapePath = strings.NewReplacer(`\`, `\\`, `,`, `\,`).Replace
)

func (p Parameter) arg() (string, error) {
	if !oneName.MatchString(p.Name) {
		return "", fmt.Errorf(`the parameter %q is not one name; write \ before each "," or "=" or "\" that belongs to it`, p.Name)
	}
	value := p.Value
	isList := strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}")
	switch {
	case p.Flag == SetFile:
		value = escapePath(value)
	case !isList:
		// As in Argo CD, a comma is part of the value, escaped or not.
		value = comma.ReplaceAllLiteralString(value, `\,`)
	}
	return fmt.Sprintf("%s=%s=%s", p.Flag, p.Name, value), nil
}

// Pull unpacks a chart in a directory. A repository with no scheme is an OCI registry, as in Argo CD.
func (h Helm) Pull(ctx context.Context, repository, chart, version, into string) error {
	args := []string{"pull", "--untar", "--version=" + version}
	registry := strings.TrimPrefix(repository, "oci://")
	if strings.Contains(registry, "://") {
		args = append(args, "--repo="+repository, "--", chart)
	} else {
		args = append(args, "--", "oci://"+strings.TrimSuffix(registry, "/")+"/"+chart)
	}
	_, err := h.run(ctx, into, args...)
	return err
}

// AddRepository reads a repository's index, for BuildDependencies.
func (h Helm) AddRepository(ctx context.Context, name, address string) error {
	_, err := h.run(ctx, h.Home, "repo", "add", "--", name, address)
	return err
}

// BuildDependencies fills the directory charts of a copy of a chart. The copy has to be in Home.
func (h Helm) BuildDependencies(ctx context.Context, chart string) error {
	if !Within(h.Home, chart) {
		return fmt.Errorf("%s is no copy, and Helm would write to it", chart)
	}
	_, err := h.run(ctx, chart, "dependency", "build", "--skip-refresh")
	return err
}

func (h Helm) run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	homes := []string{
		"HELM_CACHE_HOME=" + filepath.Join(h.Home, "cache"),
		"HELM_CONFIG_HOME=" + filepath.Join(h.Home, "config"),
		"HELM_DATA_HOME=" + filepath.Join(h.Home, "data"),
	}
	data, err := child{dir: dir, env: homes, program: "helm", args: args}.output(ctx, h.budget)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("a chart needs Helm 3 or 4 on the PATH: %w", err)
	case err != nil:
		return nil, fmt.Errorf("helm %s: %w", args[0], err)
	default:
		return data, nil
	}
}
