package source

import (
	"cmp"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/standdown/standdown/internal/render/boundary"
)

// remoteReference matches all that Kustomize would clone or download, and a few local names such as a@b/c.
var remoteReference = regexp.MustCompile(`(?is)^(git::)?((https?|ssh|file)://|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)

// checkRemotes looks at every entry that Kustomize could give to git. Offline it takes them out, so
// that the rest can be built.
func (d *kustomizeDisk) checkRemotes(dir string, k *types.Kustomization) error {
	for _, entries := range []*[]string{&k.Resources, &k.Components, &k.Generators, &k.Transformers, &k.Validators} {
		for i, entry := range *entries {
			switch {
			case !remoteReference.MatchString(entry):
			case exists(filepath.Join(dir, entry)):
				// Kustomize takes no path that starts with a dot for an address.
				(*entries)[i] = "./" + entry
			default:
				if err := boundary.CheckRemoteBase(entry); err != nil {
					return err
				}
				if d.Offline {
					d.skip("remote base or file", entry)
				}
			}
		}
		if d.Offline {
			*entries = slices.DeleteFunc(*entries, remoteReference.MatchString)
		}
	}
	return nil
}

// skip notes a remote part that an offline build does without.
func (d *kustomizeDisk) skip(what, url string) {
	d.skipped = cmp.Or(d.skipped, &RemoteError{What: what, URL: url})
}

// offlineTransport refuses the downloads of an offline build, whichever field or plugin asks for one.
type offlineTransport struct{ disk *kustomizeDisk }

func (t offlineTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.disk.skip("remote file", request.URL.Redacted())
	return nil, t.disk.skipped
}
