package change

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/vapmirror/vapmirror/internal/change/diff"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/report"
)

// edits is what the change does to the objects.
type edits struct {
	objects []report.ObjectChange
	// altered holds the working tree's objects that are new or differ, or that may differ in a way we can't see.
	altered map[*object]bool
}

func (c *comparison) edits() edits {
	e := edits{objects: []report.ObjectChange{}, altered: map[*object]bool{}}
	differ := sync.OnceValue(func() *diff.Differ {
		var documents []*manifest.Document
		for _, cluster := range slices.Concat(clustersOf(c.before.output), clustersOf(c.after.output)) {
			documents = append(documents, cluster.Documents...)
		}
		return diff.New(documents)
	})
	add := func(edit report.Edit, o *object, was, is *manifest.Document) {
		if o.Err == nil {
			lines := func() []string { return differ().Lines(was, is) }
			e.objects = append(e.objects, report.ObjectChange{Edit: edit, Object: o.result.Object, Unit: o.id.unit, File: o.result.File, Diff: lines})
		}
	}
	changesEncrypted := sync.OnceValue(c.changesEncrypted)
	for _, is := range c.after.objects {
		switch was := c.after.earlier[is]; {
		case was == nil || was.Err != nil && is.Err == nil:
			add(report.Added, is, nil, is.Document)
		case !is.equals(was):
			add(report.Changed, is, was.Document, is.Document)
		case is.Err != nil && (c.after.output.Touched[is.id.unit] || c.Base.Touches(is.File)):
		case is.result.Verdict == report.Error && is.Rendered != nil && len(is.Rendered.Unknown) > 0 && changesEncrypted():
		default:
			continue
		}
		e.altered[is] = true
	}
	for _, was := range c.removed() {
		add(report.Removed, was, was.Document, nil)
	}
	return e
}

// changesEncrypted reports whether a changed file has values that SOPS encrypted. An object has the same stand-in for
// such a value, whatever it was changed to.
func (c *comparison) changesEncrypted() bool {
	return slices.ContainsFunc(c.Base.Changed, func(file string) bool {
		path := filepath.Join(c.Base.Top, file)
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > manifest.MaxDocumentBytes {
			return false
		}
		content, _ := os.ReadFile(path) // What can't be read gave no object its values.
		return bytes.Contains(content, []byte("ENC[AES256_GCM,"))
	})
}

// removed returns the base's objects that are gone. One that merely can't be seen now, because its unit doesn't build
// or the new settings leave it out, is not.
func (c *comparison) removed() []*object {
	unseen := map[string]bool{}
	for _, o := range c.after.objects {
		if o.Err != nil {
			unseen[o.id.unit], unseen[o.File] = o.id.unit != "", true
		}
	}
	for _, gap := range c.after.output.Gaps {
		if gap.Grade == report.NotChecked {
			unseen[gap.What] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(c.before.objects), func(was *object) bool {
		return c.after.later[was] != nil || unseen[was.id.unit] || unseen[was.File] || c.control != nil && c.control.later[was] != nil
	})
}

// newKeys returns the keys that an object has now and didn't have at the base. Those of a Secret may be its values.
func (c *comparison) newKeys() []report.NewKey {
	keys, places := []report.NewKey{}, map[key]int{}
	for _, is := range c.after.objects {
		was := c.after.earlier[is]
		if is.id.kind == kinds.Secrets.GroupKind() || was != nil && is.equals(was) {
			continue
		}
		for _, k := range is.keys {
			if was != nil && slices.ContainsFunc(was.keys, func(old key) bool { return old.plain() == k.plain() }) {
				continue
			}
			k = k.plain()
			if _, listed := places[k]; !listed {
				places[k] = len(keys)
				keys = append(keys, report.NewKey{Policy: k.policy, Key: k.value})
			}
			if entry := &keys[places[k]]; !slices.Contains(entry.Users, is.result.Object) {
				entry.Users = append(entry.Users, is.result.Object)
			}
		}
	}
	return keys
}

// plain returns the key with a policy's name that stays the same when its list changes shape.
func (k key) plain() key { return key{packed.PlainPolicyName(k.policy), k.value} }
