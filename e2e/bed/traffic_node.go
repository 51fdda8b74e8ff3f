package bed

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	requestEvery = 50 * time.Millisecond
	// requestTimeout is long, so that a busy machine makes an answer late and not a failure.
	requestTimeout = 10 * time.Second
)

// sender sends steady requests to a Service's address, each on a new connection.
type sender struct {
	address string
	// sending is read-locked by each request under way.
	sending sync.RWMutex

	mu      sync.Mutex
	answers Answers
}

func (b *Bed) realTraffic(ctx context.Context, key client.ObjectKey) (CountAnswers, error) {
	s := &sender{answers: Answers{ByTag: map[string]int{}}}
	if err := patiently(ctx, func() error {
		var service corev1.Service
		if err := b.Client.Get(ctx, key, &service); err != nil {
			return err
		}
		s.address = service.Spec.ClusterIP
		_, err := s.ask(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	s.send(ctx)
	go func() {
		for ticks := time.Tick(requestEvery); ctx.Err() == nil; <-ticks {
			go s.send(ctx)
		}
	}()
	return s.count, nil
}

func (s *sender) ask(ctx context.Context) (tag string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return get(ctx, s.address, "/")
}

func (s *sender) send(ctx context.Context) {
	s.sending.RLock()
	defer s.sending.RUnlock()
	sent := time.Now()
	tag, err := s.ask(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.answers.fail(fmt.Sprintf("at %s, %v", sent.Format("15:04:05.000"), err))
		return
	}
	s.answers.ByTag[tag]++
}

// count waits for the requests under way, since one that hangs is a failure still to come.
func (s *sender) count() (Answers, error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	answers := s.answers
	answers.ByTag = maps.Clone(answers.ByTag)
	return answers, nil
}
