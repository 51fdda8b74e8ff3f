package repo

import (
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// spellings lead from each form in which a forge gives out a repository's address to one of them.
// Each applies to a host and a path in lower case.
var spellings = sync.OnceValue(func() []spelling {
	return []spelling{
		// Azure DevOps, also by its older name. A repository that is called as its project may leave the project out.
		{regexp.MustCompile(`^(?:ssh\.dev\.azure\.com|vs-ssh\.visualstudio\.com)/v3/([^/]+)/([^/]+)/([^/]+)$`), "dev.azure.com/$1/$2/_git/$3"},
		{regexp.MustCompile(`^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?(.+)$`), "dev.azure.com/$1/$2"},
		{regexp.MustCompile(`^dev\.azure\.com/([^/]+)/_git/([^/]+)$`), "dev.azure.com/$1/$2/_git/$2"},
		// The hosts for SSH on port 443.
		{regexp.MustCompile(`^(?:ssh|altssh|www)\.(github\.com|gitlab\.com|bitbucket\.org)/`), "$1/"},
		// Bitbucket Data Center has /scm in its HTTPS addresses only.
		{regexp.MustCompile(`^([^/]+)/(?:[^/]+/)?scm/([^/]+/[^/]+)$`), "$1/$2"},
	}
})

type spelling struct {
	form        *regexp.Regexp
	replacement string
}

// urlKey is the same for a repository's HTTPS and SSH addresses, which people and Argo CD use side by side.
func urlKey(address string) string {
	host, rest := splitAddress(strings.TrimSpace(address))
	if host == "" && filepath.IsAbs(rest) {
		rest = realPath(rest)
	}
	key := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path.Join(host, rest)), ".git"), "/")
	for _, s := range spellings() {
		key = s.form.ReplaceAllString(key, s.replacement)
	}
	return key
}

// splitAddress reads a URL, SSH's user@host:path, or a directory, which has no host.
func splitAddress(address string) (host, rest string) {
	parsed, err := url.Parse(address)
	if err == nil && strings.Contains(address, "://") {
		return parsed.Hostname(), parsed.Path
	}
	userAndHost, rest, hasHost := strings.Cut(address, ":")
	if !hasHost || strings.Contains(userAndHost, "/") {
		return "", address
	}
	if unescaped, err := url.PathUnescape(rest); err == nil {
		rest = unescaped
	}
	return userAndHost[strings.LastIndex(userAndHost, "@")+1:], rest
}
