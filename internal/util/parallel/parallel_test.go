package parallel

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vapmirror/vapmirror/internal/util/panics"
)

func TestPanicReachesTheCaller(t *testing.T) {
	const workers = 4
	var started sync.WaitGroup
	started.Add(workers)
	err := panics.Try(func() error {
		_, err := TryWith(workers, make([]*int, workers), func(number *int) (int, error) {
			started.Done()
			started.Wait() // So that each worker has an item.
			return *number, nil
		})
		return err
	})
	assert.ErrorContains(t, err, "parallel_test.go")
	assert.ErrorContains(t, err, "nil pointer dereference")
}
