package rule

import (
	"errors"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Extract parses the rules among the documents, and returns the other documents too. It drops RuleTest documents, and what
// was rendered from the others. A lookup takes its list and match from its mirror, if that is among them, and must agree with it.
func Extract(documents []*manifest.Document, version kinds.Minor) (rules []*Rule, others []*manifest.Document, err error) {
	rules, others, err = ExtractUnmatched(documents, version)
	beside := mirrorsIn(documents)
	for _, r := range rules {
		err = errors.Join(err, beside.requireAgreement(r))
	}
	return rules, others, err
}

// ExtractUnmatched is Extract for a caller that itself reports the lookups which disagree with their mirrors.
func ExtractUnmatched(documents []*manifest.Document, version kinds.Minor) (rules []*Rule, others []*manifest.Document, err error) {
	var faults []error
	beside := mirrorsIn(documents)
	first := map[string]*manifest.Document{}
	for _, document := range documents {
		if !Is(document) {
			if !IsTest(document) {
				others = append(others, document)
			}
			continue
		}
		if earlier := first[document.Name]; earlier != nil {
			if earlier.Equal(document) {
				continue
			}
			faults = append(faults, document.FieldErrorf("metadata.name", "%s:%d has the same name, and one would replace the other", earlier.File, earlier.Line()))
		}
		first[document.Name] = document
		r, err := parse(document, version, beside)
		faults = append(faults, err)
		if err == nil {
			rules = append(rules, r)
		}
	}
	return rules, withoutOutput(others, rules), errors.Join(faults...)
}

// IsTest reports whether a document is a RuleTest, which holds test cases for rules.
func IsTest(document *manifest.Document) bool {
	return document.Kind == "RuleTest" && document.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
}
