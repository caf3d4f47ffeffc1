package pattern

import "k8s.io/apimachinery/pkg/runtime"

// Outlasts reports whether an entry ends later than another. One without an end outlasts any that has one.
func Outlasts(attributes, other runtime.RawExtension) bool {
	end, ends := Expiry(attributes)
	otherEnd, otherEnds := Expiry(other)
	return otherEnds && (!ends || end.After(otherEnd))
}
