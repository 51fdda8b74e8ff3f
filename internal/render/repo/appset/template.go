package appset

import (
	"fmt"
	"slices"
	"strings"
	"text/template"
)

// maxFilled is more than an Application can hold, since etcd takes 1.5 MiB.
const maxFilled = 2 << 20

// templater fills in templates in one of the two styles: Go's, or a parameter's bare name in braces.
type templater struct {
	// functions is nil for the bare style.
	functions *template.Template
	parsed    map[string]*template.Template
}

func newTemplater(goTemplate bool, options []string) (*templater, error) {
	if !goTemplate {
		return &templater{}, nil
	}
	for _, option := range options {
		// The library panics on any other.
		if !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option) {
			return nil, fmt.Errorf("goTemplateOptions: %q is not an option", option)
		}
	}
	return &templater{functions: template.New("").Funcs(functions()).Option(options...), parsed: map[string]*template.Template{}}, nil
}

// fillObject fills in every key and string. Like Argo CD, it leaves them alone if there is no parameter.
func (t *templater) fillObject(o, params object) (object, error) {
	if len(params) == 0 {
		return o, nil
	}
	filled := make(object, len(o))
	for key, value := range o {
		key, err := t.fill(key, params)
		if err != nil {
			return nil, err
		}
		if filled[key], err = t.fillValue(value, params); err != nil {
			return nil, err
		}
	}
	return filled, nil
}

func (t *templater) fillValue(value any, params object) (any, error) {
	switch value := value.(type) {
	case string:
		return t.fill(value, params)
	case object:
		return t.fillObject(value, params)
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			var err error
			if filled[i], err = t.fillValue(item, params); err != nil {
				return nil, err
			}
		}
		return filled, nil
	default:
		return value, nil
	}
}

func (t *templater) fill(text string, params object) (string, error) {
	switch {
	case !strings.Contains(text, "{{"):
		return text, nil
	case t.functions == nil:
		return fillBare(text, params), nil
	}
	parsed := t.parsed[text]
	if parsed == nil {
		var err error
		if parsed, err = t.functions.New("").Parse(text); err != nil {
			return "", err
		}
		t.parsed[text] = parsed
	}
	var out boundedText
	err := parsed.Execute(&out, params)
	return out.text.String(), err
}

// fillBare keeps a name that is no parameter, braces and all.
func fillBare(text string, params object) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "{{")
		name, after, closed := strings.Cut(rest, "}}")
		if !closed {
			return out.String() + text
		}
		value, known := params[strings.TrimSpace(name)].(string)
		if !known {
			value = "{{" + name + "}}"
		}
		out.WriteString(before + value)
		text = after
	}
}

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxFilled {
		return 0, fmt.Errorf("a template gives more than the limit of %d MiB", maxFilled>>20)
	}
	return b.text.Write(p)
}
