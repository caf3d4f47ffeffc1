package mirror

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

// Revision is a digest of entries. Attributes are compared as bytes throughout this package: the
// inventory reader and the API server both write JSON with sorted keys and no spaces.
func Revision(entries v1alpha1.Entries) string {
	keys := slices.AppendSeq(make([]string, 0, len(entries)), maps.Keys(entries))
	slices.Sort(keys)
	digest := sha256.New()
	var line []byte
	for _, key := range keys {
		line = strconv.AppendInt(line[:0], int64(len(key)), 10)
		line = append(append(append(line, ':'), key...), entries[key].Raw...)
		digest.Write(line)
	}
	return "sha256:" + hex.EncodeToString(digest.Sum(nil))
}

// LastRevision remembers one digest, since that of a long list takes a second.
type LastRevision struct {
	entries  v1alpha1.Entries
	revision string
}

func (l *LastRevision) of(entries v1alpha1.Entries) string {
	if l.revision == "" || !Equal(l.entries, entries) {
		l.revision = Revision(entries)
	}
	l.entries = entries
	return l.revision
}

// Same reports whether two lists are one map. Nothing modifies entries in place, so they are then equal.
func Same(a, b v1alpha1.Entries) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// Equal reports whether two lists have the same keys and attributes.
func Equal(a, b v1alpha1.Entries) bool {
	return Same(a, b) || maps.EqualFunc(a, b, func(x, y runtime.RawExtension) bool { return bytes.Equal(x.Raw, y.Raw) })
}

// SameList reports whether two lists look the same to a policy. Either may be nil.
func SameList(a, b *list.Spec) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Revision == b.Revision && a.ValidUntil.Equal(&b.ValidUntil) && a.ConfirmedAt.Equal(b.ConfirmedAt) && a.Narrowed == b.Narrowed &&
		equality.Semantic.DeepEqual(a.Exceptions, b.Exceptions) && maps.Equal(a.Keep, b.Keep) && Equal(a.Entries, b.Entries) &&
		a.Match == b.Match && slices.Equal(a.Lengths, b.Lengths) && maps.Equal(a.Within, b.Within)
}

// Change holds the sorted keys in which two lists differ.
type Change struct {
	Added, Withdrawn, Changed []string
}

// Diff says what publishing after in place of before changes. A withheld entry counts as absent.
func Diff(before, after v1alpha1.Entries) Change {
	var change Change
	if Same(before, after) {
		return change
	}
	before, after = Listed(before), Listed(after)
	for key, attributes := range after {
		if old, found := before[key]; !found {
			change.Added = append(change.Added, key)
		} else if !bytes.Equal(old.Raw, attributes.Raw) {
			change.Changed = append(change.Changed, key)
		}
	}
	for key := range before {
		if _, found := after[key]; !found {
			change.Withdrawn = append(change.Withdrawn, key)
		}
	}
	slices.Sort(change.Added)
	slices.Sort(change.Withdrawn)
	slices.Sort(change.Changed)
	return change
}

// IsEmpty reports whether the lists were equal.
func (c Change) IsEmpty() bool {
	return len(c.Added)+len(c.Withdrawn)+len(c.Changed) == 0
}
