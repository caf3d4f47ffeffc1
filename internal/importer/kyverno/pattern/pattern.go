// Package pattern writes Kyverno's pattern and anyPattern as CEL.
//
// The CEL never admits what Kyverno refuses, provided that an error refuses, as it does under failurePolicy: Fail. It
// raises one where a pattern without conditions meets a list in place of a map, which Kyverno refuses too, and on a
// string that spells a duration or a float too large for Go.
package pattern

import (
	"regexp"
	"slices"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Fault says what in a pattern can't be converted.
type Fault struct {
	// Path is the place below the pattern, with keys as they are written, such as spec.containers[0].=(image).
	// For anyPattern it starts with the item's index.
	Path   string
	Reason string
}

func (f *Fault) Error() string {
	if f.Path == "" {
		return f.Reason
	}
	return f.Path + ": " + f.Reason
}

// Target is the value that a pattern is matched with. It must be a map.
type Target struct {
	// Root is CEL that gives the value.
	Root string
	// Shape should be set wherever the kinds are known. Without it the CEL must test each value's type, and is far longer.
	Shape Shape
	// Element says that the value is an element of a foreach. Kyverno holds its whole numbers as floats, and so
	// doesn't take 0 for a duration. Its CLI does that to every object.
	Element bool
}

// Pattern returns CEL that is true where Kyverno passes or skips the decoded JSON of a pattern. An error is a *Fault.
func (t Target) Pattern(pattern any) (string, error) {
	root, err := (&parser{element: t.Element}).parseWhole(pattern)
	if err != nil {
		return "", err
	}
	result, err := matcher{negates: root.hasCondition()}.match(root, t.place())
	if err != nil {
		return "", err
	}
	return layOut(result.admitted), nil
}

// AnyPattern is Pattern for the items of anyPattern. Joining them with || would be wrong: an item that is skipped
// doesn't excuse one that fails.
func (t Target) AnyPattern(patterns []any) (string, error) {
	list, err := (&parser{floats: true, element: t.Element}).parseWhole(patterns)
	if err != nil {
		return "", err
	}
	var passed, skipped []formula
	for _, item := range list.items {
		result, err := matcher{negates: list.hasCondition()}.match(item, t.place())
		if err != nil {
			return "", err
		}
		if len(list.items) == 1 {
			return layOut(result.admitted), nil
		}
		passed, skipped = append(passed, result.passed), append(skipped, result.skipped())
	}
	return layOut(or(or(passed...), and(skipped...))), nil
}

// Notes says where a pattern, or the list of an anyPattern, doesn't do what it seems to, or where Kyverno's own verdict is left to chance.
func Notes(pattern any) []string {
	p := &parser{}
	if _, err := p.parseWhole(pattern); err != nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(p.notes)))
}

var plainPath = regexp.MustCompile(`^[\w.]+$`)

func (t Target) place() place {
	root := t.Root
	if !plainPath.MatchString(root) {
		root = expr.Group(root)
	}
	shape := t.Shape
	shape.lacks = anyType &^ mapType
	return place{root: root, shape: shape}
}
