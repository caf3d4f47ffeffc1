package waive

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/yamledit"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

// file is one that holds waivers, with the edits that bring it up to date. Nothing else in its text changes.
type file struct {
	name  string
	text  []byte
	edits []yamledit.Edit
	// want holds its Waivers documents as they must read after the edits.
	want           []v1alpha1.Waivers
	added, dropped int
}

// editFiles returns the files of the given documents that hold waivers. A document that was given twice counts once in
// a run, and each of its copies is edited, or they would differ in the next.
func editFiles(given []*manifest.Document, updates []waiver.Updated) (files []*file, err error) {
	for _, document := range given {
		if !waiver.Is(document) || slices.ContainsFunc(files, func(f *file) bool { return f.name == document.File }) {
			continue
		}
		f := &file{name: document.File}
		if f.text, err = document.FileText(); err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
		for _, own := range waiversIn(f.name, f.text) {
			i := slices.IndexFunc(updates, func(u waiver.Updated) bool { return u.From != nil && u.From.Document.Equal(own) })
			if i < 0 {
				return nil, own.Errorf("", "these waivers weren't among those of the scan")
			}
			if err := f.edit(own, updates[i]); err != nil {
				return nil, own.Errorf("", "these waivers can't be updated: %w", err)
			}
		}
		files = append(files, f)
	}
	return files, nil
}

func waiversIn(name string, text []byte) []*manifest.Document {
	return slices.DeleteFunc(manifest.Parse(name, text), func(d *manifest.Document) bool { return !waiver.Is(d) })
}

func (f *file) edit(document *manifest.Document, update waiver.Updated) error {
	// The update's own entries have their groups filled in, and the text's are to stay as they are.
	var want v1alpha1.Waivers
	if err := document.Decode(&want); err != nil {
		return err
	}
	for _, i := range slices.Backward(update.Dropped) {
		want.Spec.Entries = slices.Delete(want.Spec.Entries, i, i+1)
	}
	want.Spec.Entries, want.Spec.Creators = append(want.Spec.Entries, update.Added...), maps.Clone(update.Spec.Creators)
	f.want, f.added, f.dropped = append(f.want, want), f.added+len(update.Added), f.dropped+len(update.Dropped)
	if len(update.Dropped)+len(update.Added)+len(update.AddedCreators) == 0 {
		return nil
	}
	source, err := document.Source("spec")
	if err != nil {
		return err
	}
	if source.Field.Kind != yaml.MappingNode {
		return errors.New("spec is an alias")
	}
	editor := yamledit.New(source.Text, source.Root)
	entriesErr := yamledit.ChangeList(editor, source.Field, "entries", update.Dropped, update.Added)
	creatorsErr := editor.ExtendMap(source.Field, "creators", update.AddedCreators)
	edits, err := editor.Edits()
	for _, edit := range edits {
		f.edits = append(f.edits, yamledit.Edit{Start: source.Offset + edit.Start, End: source.Offset + edit.End, Text: edit.Text})
	}
	return errors.Join(entriesErr, creatorsErr, err)
}

// add appends the document of a rule or a policy that had none.
func (f *file) add(document v1alpha1.Waivers) error {
	text := &bytes.Buffer{}
	if len(f.text)+len(f.edits) > 0 {
		sofar, err := yamledit.Apply(f.text, f.edits)
		if err != nil {
			return err
		}
		text.WriteString(separatorAfter(sofar))
	}
	err := yamlout.Write(text, []v1alpha1.Waivers{document})
	own := text.Bytes()
	if bytes.Contains(f.text, []byte("\r\n")) {
		own = bytes.ReplaceAll(own, []byte("\n"), []byte("\r\n"))
	}
	f.edits = append(f.edits, yamledit.Edit{Start: len(f.text), End: len(f.text), Text: string(own)})
	f.want, f.added = append(f.want, document), f.added+len(document.Spec.Entries)
	return err
}

// separatorAfter returns what must follow a text before another document can.
func separatorAfter(text []byte) string {
	switch {
	case len(text) == 0:
		return ""
	case bytes.HasSuffix(text, []byte("\n")):
		return "---\n"
	default:
		return "\n---\n"
	}
}

// edited returns the file's new text, once that is known to mean what it should.
func (f *file) edited() ([]byte, error) {
	text, err := yamledit.Apply(f.text, f.edits)
	if err != nil || !f.isMeantBy(text) {
		return nil, fmt.Errorf("%s can't be updated in the form in which it is written; write its entries as a plain YAML list", f.name)
	}
	return text, nil
}

// isMeantBy reports whether a text has the wanted waivers, and the file's other documents as they were.
func (f *file) isMeantBy(text []byte) bool {
	var got []v1alpha1.Waivers
	var others []*manifest.Document
	for _, document := range manifest.Parse(f.name, text) {
		var own v1alpha1.Waivers
		switch {
		case !waiver.Is(document):
			others = append(others, document)
		case document.DecodeStrict(v1alpha1.GroupVersion.String(), &own) != nil:
			return false
		default:
			got = append(got, own)
		}
	}
	before := slices.DeleteFunc(manifest.Parse(f.name, f.text), waiver.Is)
	return equality.Semantic.DeepEqual(got, f.want) && slices.EqualFunc(others, before, (*manifest.Document).Equal)
}
