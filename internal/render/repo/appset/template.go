package appset

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
)

// maxFilled is more than any Application has, since etcd takes 1.5 MiB.
const maxFilled = 2 << 20

var (
	errFilledTooMuch = fmt.Errorf("a template gives more than the limit of %d MiB", maxFilled>>20)
	errSetTooLarge   = fmt.Errorf("its templates give more than the limit of %d MiB in all", manifest.MaxBytes>>20)
)

// templater fills in one set's templates, in one of the two styles: Go's, or a parameter's bare name in braces.
type templater struct {
	ctx        context.Context
	goTemplate bool
	options    []string
	budget     *boundary.Budget
	// filledBytes adds up all that the templates have given.
	filledBytes int
}

func newTemplater(ctx context.Context, goTemplate bool, options []string) (*templater, error) {
	for _, option := range options {
		// The library panics on any other.
		if goTemplate && !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option) {
			return nil, fmt.Errorf("goTemplateOptions: %q is not an option", option)
		}
	}
	return &templater{ctx: ctx, goTemplate: goTemplate, options: options, budget: boundary.TemplateBudget()}, nil
}

// fillObject fills in every key and string. Like Argo CD, it leaves them alone if there is no parameter.
func (t *templater) fillObject(o, params object) (object, error) {
	if len(params) == 0 {
		return o, nil
	}
	value, err := t.fillValue(o, params)
	result, _ := value.(object)
	return result, err
}

func (t *templater) fill(text string, params object) (string, error) {
	value, err := t.fillValue(text, params)
	result, _ := value.(string)
	return result, err
}

func (t *templater) fillValue(value any, params object) (any, error) {
	if t.filledBytes > manifest.MaxBytes {
		return nil, errSetTooLarge
	}
	var result filled
	var err error
	if t.goTemplate {
		result, err = goTemplateJob.Do(t.ctx, t.budget, goTemplateInput{value, params, t.options})
	} else {
		result, err = fillStrings(value, func(out *boundedText, text string) error { return fillBare(out, text, params) })
	}
	t.filledBytes += result.Bytes
	return result.Value, err
}

type goTemplateInput struct {
	Value   any
	Params  object
	Options []string
}

// goTemplateJob runs in a worker, since a Go template can loop for ever and ask for any amount of memory.
var goTemplateJob = boundary.NewJob("template", func(_ context.Context, in goTemplateInput) (filled, error) {
	root, err := withFunctions().Clone()
	if err != nil {
		return filled{}, err
	}
	root.Option(in.Options...)
	return fillStrings(in.Value, func(out *boundedText, text string) error {
		parsed, err := root.New("").Parse(text)
		if err != nil {
			return err
		}
		return parsed.Execute(out, in.Params)
	})
})

var withFunctions = sync.OnceValue(func() *template.Template { return template.New("").Funcs(functions()) })

// filled is a value with its templates filled in, and how much text they gave.
type filled struct {
	Value any
	Bytes int
}

// fillStrings returns a copy of a value in which fill has written each key and string that has a template.
func fillStrings(value any, fill func(out *boundedText, text string) error) (filled, error) {
	var out boundedText
	value, err := mapStrings(value, func(text string) (string, error) {
		if !strings.Contains(text, "{{") {
			return text, nil
		}
		out.text.Reset()
		err := fill(&out, text)
		return out.text.String(), err
	})
	return filled{value, out.written}, err
}

func mapStrings(value any, change func(string) (string, error)) (any, error) {
	switch value := value.(type) {
	case string:
		return change(value)
	case object:
		changed := make(object, len(value))
		for key, inner := range value {
			key, err := change(key)
			if err != nil {
				return nil, err
			}
			if changed[key], err = mapStrings(inner, change); err != nil {
				return nil, err
			}
		}
		return changed, nil
	case []any:
		changed := make([]any, len(value))
		for i, item := range value {
			var err error
			if changed[i], err = mapStrings(item, change); err != nil {
				return nil, err
			}
		}
		return changed, nil
	default:
		return value, nil
	}
}

// fillBare leaves a name that is no parameter as it is, braces and all.
func fillBare(out *boundedText, text string, params object) error {
	for {
		before, rest, _ := strings.Cut(text, "{{")
		name, after, closed := strings.Cut(rest, "}}")
		if !closed {
			_, err := out.Write([]byte(text))
			return err
		}
		value, known := params[strings.TrimSpace(name)].(string)
		if !known {
			value = "{{" + name + "}}"
		}
		if _, err := out.Write([]byte(before + value)); err != nil {
			return err
		}
		text = after
	}
}

// boundedText takes maxFilled bytes in all, however often its text is reset.
type boundedText struct {
	text    strings.Builder
	written int
}

func (b *boundedText) Write(p []byte) (int, error) {
	b.written += len(p)
	if b.written > maxFilled {
		return 0, errFilledTooMuch
	}
	return b.text.Write(p)
}
