package cluster

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Superseded is two documents that give one object different content. Later counts, and Earlier is ignored.
type Superseded struct{ Earlier, Later *manifest.Document }

// duplicates collects what is learnt from documents that share a kind, a namespace and a name.
type duplicates struct {
	superseded []Superseded
	// conflict describes the first name that different objects share, and conflicts counts such names.
	conflict  error
	conflicts int
	readErr   error
}

// add takes the documents for one name, in the order in which they were given.
func (d *duplicates) add(documents []*manifest.Document) {
	last := documents[len(documents)-1]
	kept, err := last.JSON()
	d.readErr = cmp.Or(d.readErr, err)
	before := len(d.superseded)
	for _, earlier := range documents[:len(documents)-1] {
		content, err := earlier.JSON()
		d.readErr = cmp.Or(d.readErr, err)
		if !bytes.Equal(content, kept) {
			d.superseded = append(d.superseded, Superseded{Earlier: earlier, Later: last})
		}
	}
	if len(d.superseded) > before {
		d.compareUIDs(documents)
	}
}

// compareUIDs records a conflict if two of the documents were exported from different objects.
func (d *duplicates) compareUIDs(documents []*manifest.Document) {
	var first *manifest.Document
	var firstUID string
	for _, document := range documents {
		switch uid := d.uidOf(document); {
		case uid == "" || uid == firstUID:
		case first == nil:
			first, firstUID = document, uid
		default:
			d.conflicts++
			if d.conflict == nil {
				d.conflict = document.Errorf("", "the %s %q has the UID %s here and %s at %s:%d, so these are two objects with one name; give the exports of one cluster at a time",
					document.Kind, document.Name, uid, firstUID, first.File, first.Line())
			}
			return
		}
	}
}

func (d *duplicates) uidOf(document *manifest.Document) string {
	var object struct {
		Metadata struct {
			// UID can be a number, where YAML has digits without quotes.
			UID any `json:"uid"`
		} `json:"metadata"`
	}
	d.readErr = cmp.Or(d.readErr, document.Decode(&object))
	if object.Metadata.UID == nil {
		return ""
	}
	return fmt.Sprint(object.Metadata.UID)
}

func (d *duplicates) err() error {
	if d.readErr == nil && d.conflicts > 1 {
		return fmt.Errorf("%w (%d names are shared in this way)", d.conflict, d.conflicts)
	}
	return cmp.Or(d.readErr, d.conflict)
}
