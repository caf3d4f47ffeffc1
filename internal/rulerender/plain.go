package rulerender

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// addPlain puts a unit for each policy among the documents before the rules' units, and gives each binding to its policy.
// The evaluator has made sure that documents of one name are equal, and that each binding names a policy.
func addPlain(ofRules []Unit, documents []*manifest.Document, waivers *waiver.Set) (units []Unit, err error) {
	for _, document := range distinct(documents, kinds.Policies) {
		p, err := plainPolicy(document, waivers)
		if err != nil {
			return nil, err
		}
		units = append(units, Unit{Name: p.Name, Policies: []rule.Bound{{Policy: p}}})
	}
	units = append(units, ofRules...)
	for _, document := range distinct(documents, kinds.Bindings) {
		b, err := plainBinding(document)
		if err != nil {
			return nil, err
		}
		for _, unit := range units {
			if i := slices.IndexFunc(unit.Policies, func(bound rule.Bound) bool { return bound.Policy.Name == b.Spec.PolicyName }); i >= 0 {
				unit.Policies[i].Bindings = append(unit.Policies[i].Bindings, b)
			}
		}
	}
	return units, nil
}

func plainBinding(document *manifest.Document) (*admissionv1.ValidatingAdmissionPolicyBinding, error) {
	b := &admissionv1.ValidatingAdmissionPolicyBinding{}
	if err := document.Decode(b); err != nil {
		return nil, document.Errorf("", "%w", err)
	}
	if from, _ := rule.RenderedFrom(document); from != "" {
		return b, nil
	}
	return b, stampSource(&b.ObjectMeta, document)
}

func plainPolicy(document *manifest.Document, waivers *waiver.Set) (*admissionv1.ValidatingAdmissionPolicy, error) {
	p := &admissionv1.ValidatingAdmissionPolicy{}
	if err := document.Decode(p); err != nil {
		return nil, document.Errorf("", "%w", err)
	}
	if err := waivers.WriteInto(p); err != nil {
		return nil, err
	}
	if from, _ := rule.RenderedFrom(document); from == "" {
		return p, stampPolicy(p, document)
	}
	// It was rendered from a rule, perhaps by another release, and keeps that source and format.
	if p.Annotations[v1alpha1.SpecDigestAnnotation] != "" {
		p.Annotations[v1alpha1.SpecDigestAnnotation] = SpecDigest(p)
	}
	return p, nil
}

// distinct returns the first document of each name among those of one kind.
func distinct(documents []*manifest.Document, resource kinds.Resource) (first []*manifest.Document) {
	seen := map[string]bool{}
	for _, document := range documents {
		if document.Kind == resource.Kind && !seen[document.Name] {
			seen[document.Name] = true
			first = append(first, document)
		}
	}
	return first
}
