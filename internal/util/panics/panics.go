// Package panics turns a panic into an error, so that one mirror or one document can't end a program.
package panics

import (
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
)

// Error is a panic that was caught.
type Error struct {
	// Stack is that of the goroutine that panicked.
	Stack []byte

	value any
	site  runtime.Frame
}

// Try returns the error of work or, if it panics, an *Error.
func Try(work func() error) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case *Error: // It was caught in another goroutine, and raised again in this one.
			err = value
		default:
			err = &Error{Stack: debug.Stack(), value: value, site: site()}
		}
	}()
	return work()
}

// Catch is Try for work that has no error of its own.
func Catch(work func()) error {
	return Try(func() error {
		work()
		return nil
	})
}

// site returns the function that panicked. If a deferred call panicked again, the first panic is the lower on the stack.
func site() (first runtime.Frame) {
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	afterPanic := false
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		isRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/runtime/")
		if frame.Function == "runtime.gopanic" {
			afterPanic = true
		} else if afterPanic && !isRuntime {
			first, afterPanic = frame, false
		}
	}
	return first
}

// mistakes describes the faults in an expression that make CEL panic where it should give an error. The key is the
// function that panics. The API server has the same CEL, so it can't accept such an expression either.
var mistakes = map[string]string{
	"cel.homogeneousAggregateLiteralValidator.Validate": "an entry that is marked with ? must have an optional type, as in [?a.?b] or {?'k': a.?b}",
	"interpreter.(*evalMap).Exec":                       "a map's key can't be bytes",
}

// Error says where the panic happened. It quotes the panic's value only if Go's runtime raised it, since any
// other value may hold a credential or a Secret's data.
func (e *Error) Error() string {
	function := path.Base(e.site.Function)
	if mistake, known := mistakes[function]; known {
		return mistake
	}
	text := fmt.Sprintf("internal error in %s (%s:%d)", function, path.Base(e.site.File), e.site.Line)
	if fault, ok := e.value.(runtime.Error); ok {
		text += ": " + fault.Error()
	}
	return text
}
