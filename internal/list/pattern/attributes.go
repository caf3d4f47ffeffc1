package pattern

import (
	"bytes"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Expiry returns the time at which an entry ends, if it has one.
func Expiry(attributes runtime.RawExtension) (end time.Time, ends bool) {
	if !bytes.Contains(attributes.Raw, []byte(v1alpha1.ExpiresAttribute)) { // Most entries need no parsing.
		return time.Time{}, false
	}
	// Without an escape or a nested map, the name can stand only as a field of the entry itself.
	if _, value, found := bytes.Cut(attributes.Raw, []byte(`"`+v1alpha1.ExpiresAttribute+`":"`)); found &&
		bytes.LastIndexByte(attributes.Raw, '{') == 0 && bytes.IndexByte(attributes.Raw, '\\') < 0 {
		value, _, _ = bytes.Cut(value, []byte(`"`))
		ends = end.UnmarshalText(value) == nil && !end.IsZero()
		return end, ends
	}
	var fields map[string]json.RawMessage
	ends = json.Unmarshal(attributes.Raw, &fields) == nil && json.Unmarshal(fields[v1alpha1.ExpiresAttribute], &end) == nil && !end.IsZero()
	return end, ends
}

// Withheld returns the attributes of a pattern that allows nothing, and lets no wider entry decide.
func Withheld() runtime.RawExtension {
	return runtime.RawExtension{Raw: []byte(`{"` + v1alpha1.WithheldAttribute + `":true}`)}
}

// IsWithheld reports whether an entry has the attributes that Withheld gives.
func IsWithheld(attributes runtime.RawExtension) bool {
	return bytes.Equal(attributes.Raw, Withheld().Raw)
}
