package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/standdown/standdown/internal/render/boundary"
	"github.com/standdown/standdown/internal/render/manifest"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/internal/render/source"
	"github.com/standdown/standdown/transform"
)

// stdinName is what errors and findings call standard input.
const stdinName = "stdin"

// optionFlag collects the values of one option; the table checks them.
type optionFlag struct {
	option.Option
	texts []string
}

func (f *optionFlag) String() string {
	if f.texts == nil && f.Option.Type != option.Bool {
		return f.Default
	}
	return strings.Join(f.texts, ",")
}

func (f *optionFlag) Set(text string) error {
	// The last of a plain flag wins, as usual. A user who repeats a YAML flag expects a merge, so both are
	// passed on, for the table to refuse.
	if !f.IsCollection() && !f.IsYAML {
		f.texts = nil
	}
	f.texts = append(f.texts, text)
	return nil
}

func (f *optionFlag) Type() string {
	switch f.Option.Type {
	case option.Bool:
		return "bool"
	case option.List:
		return "stringArray"
	case option.Map:
		return "NAME=VALUE"
	default:
		return string(f.Option.Type)
	}
}

// optionFlags are a command's render options.
type optionFlags []*optionFlag

func everyOption(option.Option) bool { return true }

// addOptionFlags gives a command a flag for each option that it wants.
func addOptionFlags(cmd *cobra.Command, wanted func(option.Option) bool) optionFlags {
	var flags optionFlags
	for _, o := range option.Table {
		if !wanted(o) {
			continue
		}
		value := &optionFlag{Option: o}
		flag := &pflag.Flag{Name: o.Name, Usage: o.Doc, Value: value, DefValue: o.Default}
		switch {
		case o.Type == option.Bool:
			flag.NoOptDefVal, flag.DefValue = "true", ""
		case o.IsCollection():
			flag.Usage += "; repeat the flag for several"
		case o.Name == "namespace":
			flag.Shorthand = "n"
		}
		cmd.Flags().AddFlag(flag)
		if o.Choices != nil {
			flag.Usage += " (" + strings.Join(o.Choices, "|") + ")"
			// This fails only for a flag that does not exist or has a completion already.
			_ = cmd.RegisterFlagCompletionFunc(o.Name, cobra.FixedCompletions(o.Choices, cobra.ShellCompDirectiveNoFileComp))
		}
		flags = append(flags, value)
	}
	return flags
}

func (flags optionFlags) settings() []option.Setting {
	var settings []option.Setting
	for _, f := range flags {
		settings = append(settings, option.Setting{Name: f.Name, Texts: f.texts})
	}
	return settings
}

func (flags optionFlags) values() (option.Values, error) {
	return option.Resolve(os.Getenv, flags.settings())
}

// loadRequest reads the manifests at a path, or from stdin for "-".
func loadRequest(ctx context.Context, stdin io.Reader, path string, values option.Values) (transform.Request, error) {
	request := transform.Request{Options: values.Transform}
	var err error
	if path == "-" {
		var data []byte
		data, err = readStdin(ctx, stdin)
		request.Inputs = []transform.Input{{Name: stdinName, Data: data}}
	} else {
		request.Inputs, err = source.Load(ctx, source.Request{
			Path: path, Options: values.Source, Namespace: values.Transform.Namespace, Getenv: os.Getenv, Offline: boundary.Offline(os.Getenv),
		})
	}
	return request, err
}

// readStdin gives up on an interrupt, which a blocked read would not notice.
func readStdin(ctx context.Context, stdin io.Reader) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = manifest.ReadAll(stdin)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("%s: %w", stdinName, err)
		}
		return data, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("%s: %w", stdinName, context.Cause(ctx))
	}
}
