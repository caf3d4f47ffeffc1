package panics

import (
	"io"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func first(list []int) { _ = list[0] }

func TestTry(t *testing.T) {
	assert.NoError(t, Catch(func() {}))
	assert.Equal(t, io.EOF, Try(func() error { return io.EOF }))

	const outOfRange = `^internal error in panics.first \(panics_test.go:\d+\): runtime error: index out of range`
	assert.Regexp(t, outOfRange, Catch(func() { first(nil) }))
	assert.Regexp(t, outOfRange, Catch(sync.OnceFunc(func() { first(nil) })), "OnceFunc recovers, and panics again")
	assert.NotContains(t, Catch(func() { panic("t0ken") }).Error(), "t0ken")
}
