package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// oneOf is a flag that takes one of a few words, in any letter case. The first is its default.
type oneOf struct {
	value string
	words []string
}

func addOneOf(cmd *cobra.Command, name, shorthand, usage string, words ...string) *oneOf {
	c := &oneOf{value: words[0], words: words}
	cmd.Flags().VarP(c, name, shorthand, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
	return c
}

func (c *oneOf) String() string { return c.value }
func (c *oneOf) Type() string   { return strings.Join(c.words, "|") }

func (c *oneOf) Set(value string) error {
	value = strings.ToLower(value)
	if !slices.Contains(c.words, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
	}
	c.value = value
	return nil
}
