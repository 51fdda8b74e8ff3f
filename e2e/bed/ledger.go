package bed

import (
	"slices"
	"sync"
)

// ledger keeps a list for each namespace. Its zero value is ready for use by several goroutines.
type ledger[T any] struct {
	mu      sync.Mutex
	entries map[string][]T
}

func (l *ledger[T]) add(namespace string, entry T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == nil {
		l.entries = map[string][]T{}
	}
	l.entries[namespace] = append(l.entries[namespace], entry)
}

func (l *ledger[T]) of(namespace string) []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries[namespace])
}
