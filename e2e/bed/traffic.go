package bed

import (
	"cmp"
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Answers is what came of the requests to a Service.
type Answers struct {
	// ByTag counts the answers of each version of the test app.
	ByTag  map[string]int
	Failed int

	firstFailure string
}

func (a *Answers) fail(cause string) {
	a.Failed++
	a.firstFailure = cmp.Or(a.firstFailure, cause)
}

func (a Answers) String() string {
	if a.Failed == 0 {
		return fmt.Sprintf("answers %v and no failure", a.ByTag)
	}
	return fmt.Sprintf("answers %v and %d failures, the first: %s", a.ByTag, a.Failed, a.firstFailure)
}

// CountAnswers returns the answers up to the moment at which it is called.
type CountAnswers func() (Answers, error)

// SendTraffic waits until a Service answers, and then sends it requests until the context ends.
func (b *Bed) SendTraffic(ctx context.Context, service client.ObjectKey) (CountAnswers, error) {
	if OnNode {
		return b.realTraffic(ctx, service)
	}
	return b.pretendTraffic(ctx, service)
}
