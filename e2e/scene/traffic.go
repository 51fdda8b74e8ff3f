package scene

import (
	"fmt"

	"github.com/standdown/standdown/e2e/bed"
)

// Traffic is what the users of a Service see, from when it was started until each check. On the
// pretend kubelet, each ready pod that the Service selects counts as answering, and a moment with none as a failure.
type Traffic struct {
	scene *Scene
	count bed.CountAnswers
}

// StartTraffic waits until the Service "web" answers, and keeps asking it until the test ends.
func (s *Scene) StartTraffic() *Traffic {
	s.T.Helper()
	return s.StartTrafficTo(Web)
}

// StartTrafficTo is StartTraffic for any Service.
func (s *Scene) StartTrafficTo(service string) *Traffic {
	s.T.Helper()
	count, err := s.SendTraffic(s.Ctx, s.Key(service))
	s.Must(err)
	return &Traffic{scene: s, count: count}
}

// Answers returns what has come back so far.
func (t *Traffic) Answers() bed.Answers {
	t.scene.T.Helper()
	answers, err := t.count()
	t.scene.Must(err)
	return answers
}

// ExpectNoFailure checks that every request was answered.
func (t *Traffic) ExpectNoFailure() {
	t.scene.T.Helper()
	t.expect("no failed request", func(a bed.Answers) bool { return a.Failed == 0 })
}

// ExpectNoAnswerFrom checks that no pod with this tag got a request.
func (t *Traffic) ExpectNoAnswerFrom(tag string) {
	t.scene.T.Helper()
	t.expect("no answer from "+tag, func(a bed.Answers) bool { return a.ByTag[tag] == 0 })
}

// AwaitFailure waits until a request has failed.
func (t *Traffic) AwaitFailure() {
	t.scene.T.Helper()
	t.await("a failed request", func(a bed.Answers) bool { return a.Failed > 0 })
}

// AwaitAnswerFrom waits until a pod with this tag has answered.
func (t *Traffic) AwaitAnswerFrom(tag string) {
	t.scene.T.Helper()
	t.await("an answer from "+tag, func(a bed.Answers) bool { return a.ByTag[tag] > 0 })
}

func (t *Traffic) expect(what string, holds func(bed.Answers) bool) {
	t.scene.T.Helper()
	t.scene.Must(t.check(what, holds))
}

func (t *Traffic) await(what string, holds func(bed.Answers) bool) {
	t.scene.T.Helper()
	t.scene.Await(func() error { return t.check(what, holds) })
}

func (t *Traffic) check(what string, holds func(bed.Answers) bool) error {
	t.scene.T.Helper()
	answers := t.Answers()
	if !holds(answers) {
		return fmt.Errorf("want %s, got %s; %s", what, answers, t.scene.Timeline(t.scene.NS))
	}
	return nil
}
