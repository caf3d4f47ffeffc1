package inventory

import (
	"errors"
	"fmt"
)

// Reason classes a failed poll. It is used as a condition's reason and as a metric's label.
type Reason string

// The values of Reason. Only ReasonInvalidSpec needs an edit of the mirror; the rest can pass by themselves.
const (
	ReasonInvalidSpec       Reason = "InvalidSpec"
	ReasonSecretUnavailable Reason = "SecretUnavailable"
	ReasonUnreachable       Reason = "Unreachable"
	ReasonUnsafe            Reason = "Unsafe"
	ReasonAuthFailed        Reason = "AuthFailed"
	ReasonNotServed         Reason = "NotServed"
	ReasonForbidden         Reason = "Forbidden"
	ReasonOutOfDate         Reason = "OutOfDate"
	ReasonTimeout           Reason = "Timeout"
	ReasonBadStatus         Reason = "BadStatus"
	ReasonMalformed         Reason = "Malformed"
	ReasonIncomplete        Reason = "Incomplete"
	ReasonSelectionFailed   Reason = "SelectionFailed"
	ReasonTooLarge          Reason = "TooLarge"
	ReasonOutOfMemory       Reason = "OutOfMemory"
	ReasonTooFewEntries     Reason = "TooFewEntries"
	ReasonInternalError     Reason = "InternalError"
)

// Error says why a poll is no confirmation. The same fault gives the same text each time, so that
// status and logs stay quiet.
type Error struct {
	Reason Reason
	cause  error
}

func (e *Error) Error() string { return e.cause.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.cause }

// NewError gives a cause its class.
func NewError(reason Reason, cause error) error { return &Error{Reason: reason, cause: cause} }

func failf(reason Reason, format string, args ...any) error {
	return NewError(reason, fmt.Errorf(format, args...))
}

// ReasonOf returns the class of a poll's error.
func ReasonOf(err error) Reason {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Reason
	}
	return ReasonUnreachable
}
