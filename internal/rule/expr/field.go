package expr

import "strings"

// Step returns one part of a field's path as the API server writes it: ".name", or in brackets for an index and for a
// key that isn't an identifier.
func Step(name string) string {
	if identifier.MatchString(name) {
		return "." + name
	}
	return "[" + name + "]"
}

// Field returns a path below an object as the API server writes it, such as spec.containers[0].image.
func (p Path) Field() string {
	var text strings.Builder
	for _, name := range p {
		text.WriteString(Step(name))
	}
	return strings.TrimPrefix(text.String(), ".")
}

// IsWithin reports whether the path is that of a field, or lies below it.
func (p Path) IsWithin(field string) bool { return IsWithin(p.Field(), field) }

var withoutBrackets = strings.NewReplacer("[", ".", "]", "")

// IsWithin reports whether one field is another, or lies below it. The API server writes a map's key sometimes after a
// dot and sometimes in brackets, so the two are treated alike.
func IsWithin(inner, outer string) bool {
	return outer == "" || strings.HasPrefix(withoutBrackets.Replace(inner)+".", withoutBrackets.Replace(outer)+".")
}
