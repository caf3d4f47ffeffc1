package rulerender

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// readSources reads files, folders and bundles, without the earlier output that lies in the folders. Otherwise the policies
// of a rule that was removed would be rendered again as plain ones, for ever.
func readSources(loader *manifest.Loader, sources []string) ([]*manifest.Document, error) {
	var documents []*manifest.Document
	var faults []error
	for _, source := range sources {
		found, err := load.Policies(loader, []string{source})
		if err != nil {
			return nil, err
		}
		for _, document := range found {
			if isMisspelt(document) {
				faults = append(faults, document.Errorf("", "%s has no kind %s, so this would be left out; correct its apiVersion or its kind", document.APIVersion, document.Kind))
			}
			wasNamed := source == manifest.Stdin || source == document.File
			if wasNamed || !isOutput(document) {
				documents = append(documents, document)
			}
		}
	}
	for _, file := range loader.PassedOver() {
		if content, err := os.ReadFile(file); err == nil && specKey.Match(content) {
			faults = append(faults, fmt.Errorf("%s has a spec and no apiVersion or kind, so it would be left out; correct it, or move it", file))
		}
	}
	return documents, errors.Join(faults...)
}

// specKey finds a rule, a mirror or waivers that have lost their first lines.
var specKey = regexp.MustCompile(`(?m)(^|[{,])\s*spec:`)

// isOutput leaves a rendered policy to count as a source if the user has put it in a file of their own.
func isOutput(document *manifest.Document) bool {
	_, isRendered := rule.RenderedFrom(document)
	return isRendered && isOwnFile(document.File)
}

// isMisspelt recognizes a document that is meant as one of ours and would be passed over, after which its policies would be pruned.
func isMisspelt(document *manifest.Document) bool {
	if waiver.Is(document) { // That is true of a misspelt one too, which is refused when it is read.
		return false
	}
	if document.GroupVersionKind().Group != v1alpha1.GroupVersion.Group {
		return strings.EqualFold(document.Kind, rule.Kind) || document.Kind == kinds.Mirrors.Kind
	}
	isStored := slices.Contains([]string{kinds.Mirrors.Kind, kinds.Allowlists.Kind, kinds.Denylists.Kind, "InventoryCheckpoint"}, document.Kind)
	return !isStored && !rule.Is(document) && !rule.IsTest(document)
}
