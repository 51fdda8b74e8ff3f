package source

import "fmt"

// RemoteError says that a render needs the network, and was asked to do without.
type RemoteError struct{ What, URL string }

func (e *RemoteError) Error() string { return fmt.Sprintf("it needs the %s %s", e.What, e.URL) }

// UnsupportedError says that Argo CD could render the source, and standdown cannot.
type UnsupportedError struct {
	// Feature completes the sentence "standdown does not ...".
	Feature string
	// Instead says what the user can do.
	Instead string
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("standdown does not %s; %s", e.Feature, e.Instead)
}

// Advice that several UnsupportedErrors give.
const (
	pipeKustomizeBuild   = "pipe the output of kustomize build into standdown"
	keepFileInRepository = "keep the file in this repository"
)
