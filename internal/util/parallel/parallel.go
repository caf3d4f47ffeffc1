// Package parallel spreads work over all cores and keeps its order.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// Map returns f of each item, in the items' order.
func Map[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	spread(runtime.GOMAXPROCS(0), len(items), func(i int) bool {
		results[i] = f(items[i])
		return true
	})
	return results
}

// Each calls f with each item.
func Each[T any](items []T, f func(T)) {
	Map(items, func(item T) struct{} {
		f(item)
		return struct{}{}
	})
}

// Try is Map for work that can fail. It starts nothing after a failure, and returns the error of the earliest item.
func Try[T, R any](items []T, f func(T) (R, error)) ([]R, error) {
	return TryWith(runtime.GOMAXPROCS(0), items, f)
}

// TryWith is Try with at most that many calls at a time, for work that waits more than it computes.
func TryWith[T, R any](workers int, items []T, f func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	var mu sync.Mutex
	var failure error
	failed := len(items)
	spread(workers, len(items), func(i int) bool {
		var err error
		results[i], err = f(items[i])
		mu.Lock()
		defer mu.Unlock()
		if err != nil && i < failed {
			failed, failure = i, err
		}
		return failure == nil
	})
	if failure != nil {
		return nil, failure
	}
	return results, nil
}

// spread hands out the numbers below count, in order. A worker stops when do returns false. A worker's panic
// is raised again in the caller's goroutine, where it can be caught, once the other workers have ended.
func spread(workers, count int, do func(int) bool) {
	var next atomic.Int64
	var caught atomic.Pointer[error]
	work := func() {
		err := panics.Catch(func() {
			for caught.Load() == nil {
				i := int(next.Add(1)) - 1
				if i >= count || !do(i) {
					return
				}
			}
		})
		if err != nil {
			caught.CompareAndSwap(nil, &err)
		}
	}
	var others sync.WaitGroup
	for range min(workers, count) - 1 {
		others.Go(work)
	}
	work() // The caller is one of the workers, which saves starting a goroutine and growing its stack.
	others.Wait()
	if err := caught.Load(); err != nil {
		panic(*err)
	}
}
