// Package pattern writes Kyverno's pattern and anyPattern as CEL.
package pattern

import "k8s.io/apimachinery/pkg/runtime/schema"

// Fault says what in a pattern can't be converted.
type Fault struct {
	// Path is the place below the pattern, with keys as they are written, such as spec.containers[0].=(image).
	Path   string
	Reason string
}

func (f *Fault) Error() string { return f.Path + ": " + f.Reason }

// Target is the value that a pattern is matched with. It must be a map.
type Target struct {
	// Root is CEL that gives the value.
	Root string
	// Shape should be set wherever the kinds are known. Without it the CEL must test each value's type, and is far longer.
	Shape Shape
}

// CEL is Target.Pattern for a value of unknown shape.
func CEL(pattern any, root string) (string, error) { return Target{Root: root}.Pattern(pattern) }

// Pattern returns CEL that is true where Kyverno passes or skips the decoded JSON of a pattern. An error is a *Fault.
func (t Target) Pattern(pattern any) (string, error) { return t.AnyPattern([]any{pattern}) }

// AnyPattern is Pattern for the items of anyPattern. Joining them with || would be wrong: an item that is skipped
// doesn't excuse one that fails.
func (t Target) AnyPattern(patterns []any) (string, error) {
	return "", &Fault{Reason: "patterns aren't converted yet"}
}

// Shape is what the API server guarantees about a value's type. The zero Shape guarantees nothing.
type Shape struct{}

// ShapeOf returns the shape of an object that has one of the kinds. An empty version stands for any. It is the zero
// Shape unless all are built in. The shape of Pod also serves for a Pod's template.
func ShapeOf(kinds ...schema.GroupVersionKind) Shape { return Shape{} }

// Field returns the shape of a field or of a map's value.
func (s Shape) Field(name string) Shape { return s }

// Item returns the shape of a list's items, as for foreach.
func (s Shape) Item() Shape { return s }
