// Package paste spells the commands that advice suggests, so that they work as they are when pasted into a shell.
package paste

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Commands knows how the user reached the cluster. The zero value is `standdown` on the current context.
type Commands struct {
	// Program is what the user calls standdown, such as "kubectl standdown".
	Program string
	// Flags chose the cluster, and mean the same to kubectl.
	Flags []string
}

// Standdown returns one of standdown's commands, in backquotes.
func (c Commands) Standdown(namespace string, args ...string) string {
	return c.spell(cmp.Or(c.Program, "standdown"), namespace, args)
}

// Kubectl returns a command of kubectl's, in backquotes.
func (c Commands) Kubectl(namespace string, args ...string) string {
	return c.spell("kubectl", namespace, args)
}

// ArgoCD returns a command of Argo CD's, in backquotes. It has a login of its own, so it takes none of the flags.
func ArgoCD(args ...string) string { return line("argocd", args) }

func (c Commands) spell(program, namespace string, args []string) string {
	if namespace != "" {
		args = slices.Concat(args, []string{"-n", namespace})
	}
	return line(program, slices.Concat(args, c.Flags))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func line(program string, args []string) string {
	words := []string{program}
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return "`" + strings.Join(words, " ") + "`"
}
