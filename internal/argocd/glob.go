package argocd

import (
	"errors"
	"fmt"

	"github.com/gobwas/glob"
)

// maxGlobBytes bounds the library's work, which grows faster than its pattern.
const maxGlobBytes = 4096

var errBrokenGlob = errors.New("its braces are empty or do not close")

// Glob is a pattern as Argo CD reads one in an ignore rule, and in a directory's include and exclude.
// A * matches a slash too.
type Glob struct {
	pattern  string
	compiled glob.Glob
}

// CompileGlob reads a pattern. The library accepts some broken ones, so Match may still refuse it.
func CompileGlob(pattern string) (g Glob, err error) {
	if len(pattern) > maxGlobBytes {
		return g, fmt.Errorf("a glob is longer than the limit of %d bytes", maxGlobBytes)
	}
	g.pattern = pattern
	err = g.call(func() (err error) {
		g.compiled, err = glob.Compile(pattern)
		return err
	})
	return g, err
}

// Match reports whether the whole text matches.
func (g Glob) Match(text string) (matched bool, err error) {
	err = g.call(func() error {
		matched = g.compiled.Match(text)
		return nil
	})
	return matched, err
}

// call turns the library's panic at a broken pattern into an error.
func (g Glob) call(library func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errBrokenGlob
		}
		if err != nil {
			err = fmt.Errorf("%q is not a glob: %w", g.pattern, err)
		}
	}()
	return library()
}

// matches is false for a broken pattern, as it is in an ignore rule.
func matches(pattern, text string) bool {
	g, err := CompileGlob(pattern)
	if err != nil {
		return false
	}
	matched, err := g.Match(text)
	return err == nil && matched
}
