package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/internal/render/finding"
)

const (
	// maxNesting is Argo CD's: a matrix or merge may have another in it, and that one none.
	maxNesting = 2
	// maxGenerated leaves room for a matrix whose selector keeps a tenth.
	maxGenerated = 20 * MaxApplications
)

// needs has the generators that cannot run on a checkout, with what each needs.
var needs = map[string]string{
	"clusters":                "Argo CD's list of clusters",
	"clusterDecisionResource": "a cluster",
	"scmProvider":             "a forge",
	"pullRequest":             "a forge",
	"plugin":                  "its plugin's server",
}

type generator struct {
	List     *list                 `json:"list"`
	Git      *git                  `json:"git"`
	Matrix   *matrix               `json:"matrix"`
	Merge    *merge                `json:"merge"`
	Selector *metav1.LabelSelector `json:"selector"`
}

func (g generator) isSeveral() bool {
	kinds := 0
	for _, isSet := range []bool{g.List != nil, g.Git != nil, g.Matrix != nil, g.Merge != nil} {
		if isSet {
			kinds++
		}
	}
	return kinds > 1
}

// generate returns a generator's sets of parameters.
func (e *expansion) generate(given object, depth int) ([]object, error) {
	for _, kind := range slices.Sorted(maps.Keys(given)) {
		if need := needs[kind]; need != "" && given[kind] != nil {
			return nil, finding.Gap(fmt.Sprintf("the %s generator needs %s", kind, need))
		}
	}
	var g generator
	data, err := json.Marshal(given)
	if err == nil {
		err = json.Unmarshal(data, &g)
	}
	var all []object
	switch {
	case err != nil:
	case g.isSeveral():
		err = finding.Gap("it has several generators in one element; start each with a dash")
	case g.List != nil:
		all, err = e.fromList(*g.List)
	case g.Git != nil:
		all, err = e.fromGit(*g.Git)
	case depth >= maxNesting:
		err = errors.New("a nested matrix or merge may have no other in it")
	case g.Matrix != nil:
		all, err = e.fromMatrix(*g.Matrix, depth+1)
	case g.Merge != nil:
		all, err = e.fromMerge(*g.Merge, depth+1)
	default:
		err = fmt.Errorf("no generator is called %v", slices.Sorted(maps.Keys(given)))
	}
	if err != nil {
		return nil, err
	}
	e.generated += len(all)
	if e.generated > maxGenerated {
		return nil, ErrTooMany
	}
	return selected(all, g.Selector)
}

type list struct {
	Elements     []object `json:"elements"`
	ElementsYaml string   `json:"elementsYaml"`
}

func (e *expansion) fromList(l list) ([]object, error) {
	var more []object
	if err := yaml.Unmarshal([]byte(l.ElementsYaml), &more); err != nil {
		return nil, fmt.Errorf("elementsYaml: %w", err)
	}
	if e.Spec.GoTemplate {
		return append(l.Elements, more...), nil
	}
	for i, element := range l.Elements {
		if values, found := element["values"].(object); found {
			delete(element, "values")
			for key, value := range values {
				element["values."+key] = value
			}
		}
		for _, key := range slices.Sorted(maps.Keys(element)) {
			if _, isString := element[key].(string); !isString {
				return nil, fmt.Errorf("element %d: %s is not a string; quote it, or set goTemplate", i+1, key)
			}
		}
	}
	return append(l.Elements, more...), nil
}

// selected does not use Kubernetes' selectors, which refuse a value that no label could have, such as a URL.
func selected(all []object, selector *metav1.LabelSelector) ([]object, error) {
	if selector == nil {
		return all, nil
	}
	requirements := selector.MatchExpressions
	for key, value := range selector.MatchLabels {
		requirements = append(requirements, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
	}
	var chosen []object
	for _, params := range all {
		met, err := meetsAll(flattened(params), requirements)
		if err != nil {
			return nil, err
		}
		if met {
			chosen = append(chosen, params)
		}
	}
	return chosen, nil
}

func meetsAll(flat object, requirements []metav1.LabelSelectorRequirement) (bool, error) {
	for _, r := range requirements {
		value, exists := flat[r.Key].(string)
		isListed := exists && slices.Contains(r.Values, value)
		var met bool
		switch r.Operator {
		case metav1.LabelSelectorOpIn:
			met = isListed
		case metav1.LabelSelectorOpNotIn:
			met = !isListed
		case metav1.LabelSelectorOpExists:
			met = exists
		case metav1.LabelSelectorOpDoesNotExist:
			met = !exists
		default:
			return false, fmt.Errorf("selector: %q is not an operator", r.Operator)
		}
		if !met {
			return false, nil
		}
	}
	return true, nil
}

// flattened has each leaf as a string, under its path with dots.
func flattened(params object) object {
	flat := object{}
	var add func(path string, value any)
	add = func(path string, value any) {
		switch value := value.(type) {
		case object:
			for key, inner := range value {
				add(path+"."+key, inner)
			}
		case []any:
			for i, inner := range value {
				add(path+"."+strconv.Itoa(i), inner)
			}
		default:
			flat[path] = fmt.Sprint(value)
		}
	}
	for key, value := range params {
		add(key, value)
	}
	return flat
}
