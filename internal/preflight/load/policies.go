package load

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/bundle"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// Policies reads files, folders and bundles.
func Policies(loader *manifest.Loader, sources []string) ([]*manifest.Document, error) {
	var documents []*manifest.Document
	for _, source := range sources {
		name, isBundle := strings.CutPrefix(source, bundle.Prefix)
		if !isBundle {
			found, err := loader.LoadValid(source)
			if err != nil {
				return nil, err
			}
			documents = append(documents, found...)
			continue
		}
		text, err := bundle.Manifests(name)
		if err != nil {
			return nil, err
		}
		documents = append(documents, manifest.Parse(source, text)...)
	}
	return documents, nil
}

// HoldsPolicies reports whether the default folder is to be used. Whatever in it can't be read counts as a
// policy, so that it is reported and doesn't turn the folder off.
func HoldsPolicies(folder string) (bool, error) {
	if info, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() {
		return false, nil
	}
	input, err := (&manifest.Loader{}).Load(folder + string(filepath.Separator))
	if err != nil {
		return false, fmt.Errorf("the default folder of policies: %w", err)
	}
	isPolicy := func(d *manifest.Document) bool {
		return d.Err != nil || rule.Is(d) || waiver.Is(d) || d.Kind == kinds.Policies.Kind || d.Kind == kinds.Bindings.Kind ||
			policydoc.IsAdmissionPolicy(d) || policydoc.IsForeignPolicy(d) || isCutShort(d, kinds.Policies.Group, kinds.Mirrors.Group)
	}
	isEmpty := func(file manifest.Skipped) bool { return file.Reason == manifest.SkipEmpty }
	return len(input.Documents)+len(input.Skipped) == 0 || slices.ContainsFunc(input.Documents, isPolicy) || slices.ContainsFunc(input.Skipped, isEmpty), nil
}

// policyPrograms returns a gap for each policy in Rego or WebAssembly that lies in the folders of Policies.
func (in *Inputs) policyPrograms() (gaps []report.Gap, err error) {
	grade := report.NotChecked
	if in.PoliciesByDefault { // That folder is also conftest's, and nobody asked us to run what it keeps there.
		grade = report.LeftOut
	}
	folders := slices.DeleteFunc(slices.Clone(in.Policies), func(source string) bool {
		info, err := os.Stat(source)
		return err != nil || !info.IsDir()
	})
	// With every file ignored, the loader only names them.
	found, err := (&manifest.Loader{}).LoadExcept(func(string) bool { return true }, folders...)
	if err != nil {
		return nil, err
	}
	for _, skipped := range found.Skipped {
		if slices.Contains([]string{".rego", ".wasm"}, strings.ToLower(filepath.Ext(skipped.File))) {
			gaps = append(gaps, report.Gap{Grade: grade, About: report.AboutPolicy, What: skipped.File, Reason: policydoc.OtherEngine})
		}
	}
	return gaps, nil
}

// isCutShort recognizes a document of one of the groups that ends before its name, perhaps in the middle
// of its kind. Code that picks documents by their kind would pass over it.
func isCutShort(document *manifest.Document, groups ...string) bool {
	return document.Name == "" && slices.Contains(groups, document.GroupVersionKind().Group)
}
