package source

import "fmt"

// Fault says what in a document can't be converted.
type Fault struct {
	// Path is the field, such as spec.rules[0].match.
	Path   string
	Reason string
}

func (f *Fault) Error() string { return f.Path + ": " + f.Reason }

// Faultf returns a *Fault.
func Faultf(path, format string, args ...any) error {
	return &Fault{Path: path, Reason: fmt.Sprintf(format, args...)}
}

// Item returns the path of a list's item.
func Item(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
