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
	// A shortcut that avoids parsing: if the JSON has no escape and no nested map, the text that was found can only be
	// a top-level field.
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

// Withheld returns the attributes that mark an entry as withheld. Such an entry allows nothing. It is listed so that
// the keys it covers don't fall through to a wider entry, which might allow them.
func Withheld() runtime.RawExtension {
	return runtime.RawExtension{Raw: []byte(`{"` + v1alpha1.WithheldAttribute + `":true}`)}
}

// IsWithheld reports whether an entry has the attributes that Withheld gives.
func IsWithheld(attributes runtime.RawExtension) bool {
	return bytes.Equal(attributes.Raw, Withheld().Raw)
}
