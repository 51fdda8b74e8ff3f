package flux

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/standdown/standdown/internal/render/finding"
	"github.com/standdown/standdown/internal/render/manifest"
)

// Variables are those of a Kustomization's postBuild.
type Variables struct {
	Values map[string]string
	// Unread says why there may be more.
	Unread string
}

var (
	// expression matches an escaped dollar sign too, so that what follows one is left alone.
	expression = regexp.MustCompile(`\$\$|\$\{[^{}\n]*\}`)
	// plainExpression is a name, perhaps with a default.
	plainExpression = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(?:(?::-|:=|=)([^$]*))?\}$`)
	// optsOut matches the label or annotation, which Kustomize indents by four.
	optsOut = regexp.MustCompile(`(?m)^    kustomize\.toolkit\.fluxcd\.io/substitute: disabled$`)
)

const separator = "\n---\n"

// Substitute fills the variables into what Kustomize has built. It leaves an expression as it is if the value is not
// known, and then also returns a finding.Gap.
func (v *Variables) Substitute(built []byte) ([]byte, error) {
	documents := bytes.Split(built, []byte(separator))
	unknown, size := map[string]bool{}, len(built)
	fill := func(match []byte) []byte {
		value, known := v.evaluate(string(match))
		if !known {
			unknown[string(match)] = true
		}
		size += len(value)
		if !known || size > manifest.MaxBytes {
			return match
		}
		return []byte(value)
	}
	for i, document := range documents {
		if !optsOut.Match(document) {
			documents[i] = expression.ReplaceAllFunc(document, fill)
		}
	}
	if size > manifest.MaxBytes {
		return nil, fmt.Errorf("with its variables filled in: %w", manifest.ErrTooLarge)
	}
	filled := bytes.Join(documents, []byte(separator))
	if len(unknown) == 0 {
		return filled, nil
	}
	cause := v.Unread
	if cause == "" {
		cause = "standdown knows only a name and a default"
	}
	return filled, finding.Gap(fmt.Sprintf("%s could not be filled in: %s", finding.Some(slices.Sorted(maps.Keys(unknown)), 3), cause))
}

func (v *Variables) evaluate(text string) (value string, known bool) {
	if text == "$$" {
		return "$", true
	}
	parts := plainExpression.FindStringSubmatch(text)
	if parts == nil {
		return "", false
	}
	name, fallback := parts[1], parts[2]
	value, isSet := v.Values[name]
	switch {
	case !isSet && v.Unread != "":
		return "", false
	case value == "":
		return fallback, true
	default:
		return strings.ReplaceAll(value, "\n", ""), true
	}
}
