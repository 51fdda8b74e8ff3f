package boundary

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Git asks git about a checkout. Its arguments must contain no text from input.
func Git(ctx context.Context, dir string, args ...string) (string, error) {
	return git(ctx, RenderBudget(), dir, args)
}

func git(ctx context.Context, b *Budget, dir string, args []string) (string, error) {
	// A checkout that came as an archive brings its own configuration, and this setting names a program.
	out, err := child{dir: dir, program: "git", args: append([]string{"-c", "core.fsmonitor="}, args...)}.output(ctx, b)
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return string(out), nil
}

// Clone checks out one revision of a repository, with its submodules, in an empty directory.
func Clone(ctx context.Context, address, revision, dir string) error {
	if err := cmp.Or(checkAddress(address), checkRevision(revision)); err != nil {
		return err
	}
	b := RenderBudget()
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"remote", "add", "--", "origin", address},
		{"fetch", "--quiet", "--depth=1", "--", "origin", cmp.Or(revision, "HEAD")},
		{"checkout", "--quiet", "FETCH_HEAD"},
		{"submodule", "update", "--quiet", "--init", "--recursive"},
	} {
		if _, err := git(ctx, b, dir, args); err != nil {
			return fmt.Errorf("%s: %w", address, err)
		}
	}
	return nil
}

// CheckRemoteBase refuses a reference that Kustomize must not hand to git.
func CheckRemoteBase(reference string) error {
	address, query, _ := strings.Cut(reference, "?")
	values, _ := url.ParseQuery(query)
	if err := cmp.Or(checkRevision(values.Get("ref")), checkRevision(values.Get("version"))); err != nil {
		return err
	}
	// Any other address that Kustomize accepts has a host.
	if strings.HasPrefix(strings.TrimPrefix(strings.ToLower(address), "git::"), "file://") {
		return checkProtocol(address, "file")
	}
	return nil
}

var (
	// namedProtocol matches a URL, or an address for the program git-remote-NAME.
	namedProtocol = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9+.-]*)(://|::)`)
	hostAndPath   = regexp.MustCompile(`^[^/:]+:`)
)

// checkAddress tells the protocol as git does.
func checkAddress(address string) error {
	if named := namedProtocol.FindStringSubmatch(address); named != nil {
		return checkProtocol(address, named[1])
	}
	if hostAndPath.MatchString(address) {
		return checkProtocol(address, "ssh")
	}
	return checkProtocol(address, "file")
}

func checkProtocol(address, protocol string) error {
	allowed := cmp.Or(os.Getenv("GIT_ALLOW_PROTOCOL"), "https:http:ssh:git:git+ssh:ssh+git")
	if slices.Contains(strings.Split(allowed, ":"), protocol) {
		return nil
	}
	return fmt.Errorf("%s uses the protocol %s, with which git could read or run what is on this machine; if you trust it, list %[2]s in GIT_ALLOW_PROTOCOL", address, protocol)
}

func checkRevision(revision string) error {
	if strings.HasPrefix(revision, "-") {
		return fmt.Errorf("the revision %q starts with a dash, so git would take it for a flag", revision)
	}
	return nil
}
