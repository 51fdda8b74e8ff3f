package source

import "fmt"

// RemoteError says that a render needs the network, and was asked to do without.
type RemoteError struct{ What, URL string }

func (e *RemoteError) Error() string { return fmt.Sprintf("it needs the %s %s", e.What, e.URL) }

// UnsupportedError says that Argo CD could render the source, and standdown cannot.
type UnsupportedError struct {
	// Feature goes on from "standdown does not".
	Feature string
	Instead string
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("standdown does not %s; %s", e.Feature, e.Instead)
}
