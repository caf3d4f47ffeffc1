package waive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/outfile"
	"github.com/vapmirror/vapmirror/internal/util/yamledit"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

// RequireFiles says, before a scan, why the waivers among the documents couldn't be updated in place.
func RequireFiles(given []*manifest.Document) error {
	if !slices.ContainsFunc(given, waiver.Is) {
		return errors.New("there is no Waivers file in -p; leave the flag out to print the first")
	}
	for _, document := range given {
		if !waiver.Is(document) {
			continue
		}
		info, err := os.Stat(document.File)
		if err != nil || !info.Mode().IsRegular() || strings.EqualFold(filepath.Ext(document.File), ".gz") {
			return fmt.Errorf("the waivers in %s don't come from a plain file; leave the flag out to print them", document.File)
		}
	}
	return nil
}

// addInPlace puts the waivers of a rule or a policy that had none into the only file. It doesn't guess among several,
// since a file that names a rule can be rendered only with that rule.
func addInPlace(files []*file, update waiver.Updated) error {
	if len(update.Added) == 0 {
		return nil
	}
	first, err := os.Stat(files[0].name)
	if err != nil {
		return err
	}
	isOther := func(f *file) bool { return !outfile.IsAmong(first, []string{f.name}) }
	if slices.ContainsFunc(files, isOther) || strings.EqualFold(filepath.Ext(files[0].name), ".json") {
		empty, text := update.Waivers, &strings.Builder{}
		empty.Spec.Entries, empty.Spec.Creators = []v1alpha1.Waiver{}, nil
		if err := yamlout.Write(text, []v1alpha1.Waivers{empty}); err != nil {
			return err
		}
		return fmt.Errorf("no waivers were written, since %s needs some and has no Waivers document; put this one where they belong:\n%s", empty.Metadata.Name, strings.TrimSpace(text.String()))
	}
	return files[0].add(update.Waivers)
}

// Saved is a file that was updated.
type Saved struct {
	File           string
	Added, Dropped int
}

// Save updates the files in place: all that need it or, after an error, none.
func (o *Outcome) Save(ctx context.Context) (saved []Saved, err error) {
	var replacements []outfile.Replacement
	var paths []string
	for _, f := range o.files {
		info, err := os.Stat(f.name)
		if err != nil {
			return nil, err
		}
		path, err := filepath.EvalSymlinks(f.name)
		if err != nil {
			return nil, err
		}
		isRepeat := slices.ContainsFunc(paths, func(earlier string) bool {
			return filepath.Base(earlier) == filepath.Base(path) && outfile.IsAmong(info, []string{earlier})
		})
		if len(f.edits) == 0 || isRepeat {
			continue
		}
		old, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		content, err := yamledit.ApplyToFile(old, f.text, f.edits)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
		paths = append(paths, path)
		replacements = append(replacements, outfile.Replacement{Path: path, Old: old, New: content})
		saved = append(saved, Saved{f.name, f.added, f.dropped})
	}
	return saved, outfile.ReplaceAll(ctx, replacements)
}
