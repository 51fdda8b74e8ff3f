package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"dario.cat/mergo"
)

type matrix struct {
	Generators []object `json:"generators"`
}

// fromMatrix runs the second generator once for each result of the first, whose parameters it may use.
func (e *expansion) fromMatrix(m matrix, depth int) ([]object, error) {
	if len(m.Generators) != 2 {
		return nil, fmt.Errorf("a matrix takes two generators, not %d", len(m.Generators))
	}
	firsts, err := e.generate(m.Generators[0], depth)
	if err != nil {
		return nil, err
	}
	var all []object
	for _, first := range firsts {
		generator, err := e.fillObject(m.Generators[1], first)
		if err != nil {
			return nil, err
		}
		seconds, err := e.generate(generator, depth)
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			both, err := e.combined(first, second)
			if err != nil {
				return nil, err
			}
			all = append(all, both)
		}
	}
	return all, nil
}

func (e *expansion) combined(first, second object) (object, error) {
	both := object{}
	if e.Spec.GoTemplate {
		err := errors.Join(mergo.Merge(&both, second, mergo.WithOverride), mergo.Merge(&both, first, mergo.WithOverride))
		return both, err
	}
	for _, params := range []object{first, second} {
		for key, value := range params {
			text := fmt.Sprint(value)
			if earlier, found := both[key]; found && earlier != text {
				return nil, fmt.Errorf("the generators of a matrix give %s two values, %q and %q", key, earlier, text)
			}
			both[key] = text
		}
	}
	return both, nil
}

type merge struct {
	Generators []object `json:"generators"`
	MergeKeys  []string `json:"mergeKeys"`
}

// fromMerge lets each later generator override those results of the first that have the same merge keys.
func (e *expansion) fromMerge(m merge, depth int) ([]object, error) {
	if len(m.Generators) < 2 || len(m.MergeKeys) == 0 {
		return nil, errors.New("a merge takes mergeKeys and at least two generators")
	}
	var all []object
	indexOf := map[string]int{}
	for i, generator := range m.Generators {
		results, err := e.generate(generator, depth)
		if err != nil {
			return nil, err
		}
		seen := map[string]bool{}
		for _, params := range results {
			key := m.keyOf(params)
			if seen[key] {
				return nil, fmt.Errorf("a generator of a merge gives the merge keys %s twice", key)
			}
			seen[key] = true
			base, found := indexOf[key]
			switch {
			case i == 0:
				indexOf[key] = len(all)
				all = append(all, params)
			case !found:
			case e.Spec.GoTemplate || all[base] == nil:
				err = errors.Join(err, mergo.Merge(&all[base], params, mergo.WithOverride))
			default:
				maps.Copy(all[base], params)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (m merge) keyOf(params object) string {
	values := object{}
	for _, key := range m.MergeKeys {
		values[key] = params[key]
	}
	// Parameters were decoded from JSON, so they can be encoded.
	text, _ := json.Marshal(values)
	return string(text)
}
