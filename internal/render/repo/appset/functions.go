package appset

import (
	"errors"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// functions are Sprig's, less those that read the machine, and five of Argo CD's own.
func functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	all["normalize"], all["slugify"] = normalize, slugify
	all["fromYaml"], all["fromYamlArray"] = fromYAML[object], fromYAML[[]any]
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	return all
}

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

// normalize makes a DNS name.
func normalize(name string) string {
	const longest = 253
	name = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '.' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	return strings.Trim(name[:min(len(name), longest)], "-.")
}

// slugify takes a name, and before it the greatest length and whether to cut only between words.
func slugify(args ...any) (string, error) {
	name, longest, betweenWords := "", 50, true
	for i, arg := range args {
		var ok bool
		switch i {
		case len(args) - 1:
			name, ok = arg.(string)
		case 0:
			longest, ok = arg.(int)
		case 1:
			betweenWords, ok = arg.(bool)
		}
		if !ok {
			return "", errors.New("it takes [LENGTH [BETWEEN-WORDS]] NAME")
		}
	}
	name = normalize(name)
	if !betweenWords {
		name = name[:min(len(name), longest)]
	}
	slug := strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' }), "-")
	if longest <= 0 || len(slug) <= longest {
		return slug, nil
	}
	cut := strings.LastIndex(slug[:longest+1], "-")
	if cut >= 0 {
		return slug[:cut], nil
	}
	return slug[:longest], nil
}
