package option

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Setting gives one option a value.
type Setting struct {
	Name string
	// Texts is the value: one text, or a list's elements, or a map's entries as NAME=VALUE.
	Texts []string
}

// Env returns the environment variable that changes the option's default. For a list or a map it
// has one entry on each line.
func (o Option) Env() string {
	return "STANDDOWN_" + strings.ToUpper(strings.ReplaceAll(o.Name, "-", "_"))
}

// IsCollection reports whether the option takes several values.
func (o Option) IsCollection() bool { return o.Type == List || o.Type == Map }

// Find returns the option of a name.
func Find(name string) (Option, error) {
	var names []string
	for _, o := range Table {
		if o.Name == name {
			return o, nil
		}
		names = append(names, o.Name)
	}
	return Option{}, fmt.Errorf("unknown option %q; the options are %s", name, strings.Join(names, ", "))
}

// Resolve returns the defaults, overridden by the environment and then by the settings.
// An empty value, which is what a cleared field of Argo CD's form sends, overrides nothing.
func Resolve(getenv func(string) string, settings []Setting) (Values, error) {
	var v Values
	for _, o := range Table {
		texts := o.split(getenv(o.Env()))
		if err := o.set(&v, texts); err != nil {
			return v, fmt.Errorf("%s: %w", o.Env(), err)
		}
		if o.Scope != Everywhere && len(texts) > 0 {
			v.Source.Defaulted = append(v.Source.Defaulted, o.Name)
		}
	}
	for _, s := range settings {
		o, err := Find(s.Name)
		if err != nil {
			return v, err
		}
		texts := slices.DeleteFunc(slices.Clone(s.Texts), func(text string) bool { return text == "" })
		if len(texts) == 0 {
			continue
		}
		if err := o.set(&v, texts); err != nil {
			return v, fmt.Errorf("option %s: %w", o.Name, err)
		}
		v.Source.Defaulted = slices.DeleteFunc(v.Source.Defaulted, func(name string) bool { return name == o.Name })
		asksForKind := o.Scope != Everywhere && !o.isBlock && o.isOn(&v)
		if asksForKind && !slices.Contains(v.Source.Asked, o.Scope) {
			v.Source.Asked = append(v.Source.Asked, o.Scope)
		}
	}
	var err error
	v.Transform, err = v.Transform.WithDefaults()
	return v, err
}

// WithDefaults fills in what is unset, and refuses what the table does not allow.
func (t Transform) WithDefaults() (Transform, error) {
	v := Values{Transform: t}
	for _, o := range Table {
		text := o.Default
		switch field := o.field(&v).(type) {
		case *string:
			text = cmp.Or(*field, text)
		case *time.Duration:
			if *field != 0 {
				text = field.String()
			}
		default:
			continue
		}
		if err := o.set(&v, o.split(text)); err != nil {
			return t, fmt.Errorf("option %s: %w", o.Name, err)
		}
	}
	return v.Transform, nil
}

// FromText returns the setting for a value that arrives as one text.
func (o Option) FromText(text string) Setting { return Setting{Name: o.Name, Texts: o.split(text)} }

func (o Option) split(text string) []string {
	if o.IsCollection() {
		return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	}
	if text == "" {
		return nil
	}
	return []string{text}
}

// isOn is false for a switch that is off, which says nothing about the kind of source.
func (o Option) isOn(v *Values) bool {
	on, isSwitch := o.field(v).(*bool)
	return !isSwitch || *on
}

func (o Option) set(v *Values, texts []string) error {
	if len(texts) == 0 {
		return nil
	}
	if len(texts) > 1 && !o.IsCollection() {
		return errors.New("takes one value, not several")
	}
	text := texts[0]
	var err error
	switch field := o.field(v).(type) {
	case *string:
		if o.Choices != nil && !slices.Contains(o.Choices, text) {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(o.Choices, ", "))
		}
		*field = text
	case *bool:
		if *field, err = strconv.ParseBool(text); err != nil {
			return fmt.Errorf("%q is not true or false", text)
		}
	case *time.Duration:
		*field, err = time.ParseDuration(text)
		if err != nil || *field <= 0 {
			return fmt.Errorf("%q is not a duration above zero, such as 90s or 2m", text)
		}
	case *[]string:
		*field = texts
	case *map[string]string:
		*field = map[string]string{}
		for _, entry := range texts {
			name, value, found := strings.Cut(entry, "=")
			if !found || name == "" {
				return fmt.Errorf("%q is not NAME=VALUE", entry)
			}
			(*field)[name] = value
		}
	}
	return nil
}
