// Package pollerr says why a poll of an inventory failed. Its errors end up in a mirror's status, so they
// hold nothing private, and nothing that differs from one attempt to the next.
package pollerr

import (
	"errors"
	"fmt"
)

// Reason classes a failed poll. It is used as a condition's reason and as a metric's label.
type Reason string

// The values of Reason. Only InvalidSpec needs an edit of the mirror; the others can clear up by themselves.
const (
	InvalidSpec       Reason = "InvalidSpec"
	SecretUnavailable Reason = "SecretUnavailable"
	Unreachable       Reason = "Unreachable"
	Unsafe            Reason = "Unsafe"
	AuthFailed        Reason = "AuthFailed"
	TokenUnavailable  Reason = "TokenUnavailable"
	FileMissing       Reason = "FileMissing"
	NotServed         Reason = "NotServed"
	Forbidden         Reason = "Forbidden"
	OutOfDate         Reason = "OutOfDate"
	Timeout           Reason = "Timeout"
	BadStatus         Reason = "BadStatus"
	Malformed         Reason = "Malformed"
	Incomplete        Reason = "Incomplete"
	SelectionFailed   Reason = "SelectionFailed"
	TooLarge          Reason = "TooLarge"
	OutOfMemory       Reason = "OutOfMemory"
	TooFewEntries     Reason = "TooFewEntries"
	InternalError     Reason = "InternalError"
)

// Error says why a poll did not confirm the list. The same fault gives the same text each time, so that
// status and logs stay quiet.
type Error struct {
	Reason Reason
	cause  error
}

func (e *Error) Error() string { return e.cause.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.cause }

// New gives a cause its class.
func New(reason Reason, cause error) error { return &Error{Reason: reason, cause: cause} }

// Errorf is fmt.Errorf with a class.
func Errorf(reason Reason, format string, args ...any) error {
	return New(reason, fmt.Errorf(format, args...))
}

// ReasonOf returns the class of a poll's error. One that has none counts as Unreachable.
func ReasonOf(err error) Reason {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Reason
	}
	return Unreachable
}

// At puts a place, such as "page 3", before an error's text. An OutOfMemory error gets none, since the place
// at which memory runs out differs from one poll to the next.
func At(place string, err error) error {
	if ReasonOf(err) == OutOfMemory {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}
