package bed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const auditLog = "audit.log"

// auditPolicy logs, as they arrive, the requests of every user but the bed's own programs.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
  - {level: None, userGroups: ["system:masters"]}
  - {level: Metadata}
`

// Request is one request that the API server received.
type Request struct {
	Verb   string `json:"verb"`
	URI    string `json:"requestURI"`
	Object struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Name        string `json:"name"`
	} `json:"objectRef"`
	User struct {
		Name string `json:"username"`
	} `json:"user"`
}

// Writes reports whether the request asks for a change.
func (r Request) Writes() bool { return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" }

func (r Request) String() string { return r.Verb + " " + r.URI }

// Requests returns, from the API server's audit log, every request by the ServiceAccounts of a namespace.
func (b *Bed) Requests(namespace string) ([]Request, error) {
	log, err := os.ReadFile(filepath.Join(b.Dir, auditLog))
	if err != nil {
		return nil, err
	}
	prefix := "system:serviceaccount:" + namespace + ":"
	var requests []Request
	for line := range bytes.Lines(log) {
		// The last line may be half written.
		if !bytes.HasSuffix(line, []byte("\n")) || !bytes.Contains(line, []byte(prefix)) {
			continue
		}
		var r Request
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
		if strings.HasPrefix(r.User.Name, prefix) {
			requests = append(requests, r)
		}
	}
	return requests, nil
}
