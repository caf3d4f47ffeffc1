package rule

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// A folder may hold rules together with what render once made of them. That output may be out of date, so its source counts.

// IsPolicyOrBinding reports whether a document is a validating policy or a binding of one.
func IsPolicyOrBinding(document *manifest.Document) bool {
	kind := document.GroupVersionKind().GroupKind()
	return kind == kinds.Policies.GroupKind() || kind == kinds.Bindings.GroupKind()
}

// RenderedFrom reports whether render wrote a document, and from which rule. The rule is "" for a copy of a plain policy or binding.
func RenderedFrom(document *manifest.Document) (rule string, isOutput bool) {
	var object metav1.PartialObjectMetadata
	if !IsPolicyOrBinding(document) || document.Decode(&object) != nil { // Whoever reads it in full says what is wrong with it.
		return "", false
	}
	rule = object.Labels[v1alpha1.RuleLabel]
	// A binding that somebody adds to a rule may have the rule's label, but only render sets the half.
	if rule != "" && object.Labels[v1alpha1.HalfLabel] != "" {
		return rule, true
	}
	return "", object.Annotations[v1alpha1.SourceAnnotation] != ""
}

// WithoutCopies drops render's copy of each plain policy or binding whose original is among the documents.
func WithoutCopies(documents []*manifest.Document) []*manifest.Document {
	type identity struct{ kind, name string }
	originals, copies := map[identity]bool{}, map[*manifest.Document]bool{}
	for _, document := range documents {
		if rule, isOutput := RenderedFrom(document); isOutput {
			copies[document] = rule == ""
		} else if IsPolicyOrBinding(document) {
			originals[identity{document.Kind, document.Name}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return copies[d] && originals[identity{d.Kind, d.Name}] })
}

// withoutOutput drops the documents that were rendered from one of the rules, or from one of the other documents.
func withoutOutput(documents []*manifest.Document, rules []*Rule) []*manifest.Document {
	return slices.DeleteFunc(WithoutCopies(documents), func(document *manifest.Document) bool {
		name, _ := RenderedFrom(document)
		return slices.ContainsFunc(rules, func(r *Rule) bool { return r.Metadata.Name == name })
	})
}
