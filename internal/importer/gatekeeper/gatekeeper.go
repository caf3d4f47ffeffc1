// Package gatekeeper converts each Constraint whose template has CEL into a policy that holds its parameters, and so needs none
// of Gatekeeper's kinds. It follows Gatekeeper's webhook, which matches more exactly than the policies that Gatekeeper generates.
package gatekeeper

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

const (
	constraintsGroup = "constraints.gatekeeper.sh"
	templatesGroup   = "templates.gatekeeper.sh"
	expansionGroup   = "expansion.gatekeeper.sh"
	mutationsGroup   = "mutations.gatekeeper.sh"
	providersGroup   = "externaldata.gatekeeper.sh"
)

// ConfigKind holds Gatekeeper's settings. It is no policy, but a note names the namespaces that it exempts.
var ConfigKind = schema.GroupKind{Group: "config.gatekeeper.sh", Kind: "Config"}

// Convert gives an outcome for each Constraint, for each template that none uses, and for whatever else needs Gatekeeper.
func Convert(documents []*manifest.Document) (policies []converted.Policy) {
	for _, document := range documents {
		leave := func(reason string) {
			policies = append(policies, converted.Policy{Source: document, Faults: []error{document.FieldErrorf("kind", "%s", reason)}})
		}
		switch document.GroupVersionKind().Group {
		case constraintsGroup:
			policies = append(policies, convertConstraint(document, documents))
		case templatesGroup:
			if !slices.ContainsFunc(inGroup(documents, constraintsGroup), func(c *manifest.Document) bool { return defines(document, c) }) {
				policies = append(policies, converted.Policy{Source: document, Notes: []string{"no Constraint was given for it, so it enforces nothing and has no output"}})
			}
		case mutationsGroup:
			leave("mutation can't be converted")
		case expansionGroup:
			leave("a policy sees only the request's object, and can't expand it into others")
		case providersGroup:
			leave("a policy can't call a provider; an InventoryMirror may take its place")
		}
	}
	return policies
}

func inGroup(documents []*manifest.Document, group string) []*manifest.Document {
	return slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return d.GroupVersionKind().Group != group })
}

// defines rests on Gatekeeper's rule that a template is named after its kind.
func defines(template, constraint *manifest.Document) bool {
	return template.Name == strings.ToLower(constraint.Kind)
}

// exemptionNote says what Gatekeeper skips by its own configuration.
func exemptionNote(documents []*manifest.Document) string {
	var exempt []string
	for _, document := range inGroup(documents, ConfigKind.Group) {
		var config struct {
			Spec struct {
				Match []struct {
					ExcludedNamespaces []string `json:"excludedNamespaces"`
					Processes          []string `json:"processes"`
				} `json:"match"`
			} `json:"spec"`
		}
		if document.Decode(&config) != nil {
			continue // The note then only names no namespace.
		}
		for _, entry := range config.Spec.Match {
			if slices.Contains(entry.Processes, "*") || slices.Contains(entry.Processes, "webhook") {
				exempt = append(exempt, entry.ExcludedNamespaces...)
			}
		}
	}
	named := ""
	if len(exempt) > 0 {
		named = fmt.Sprintf(" (%s)", strings.Join(exempt, ", "))
	}
	return "Gatekeeper skips its own namespace, those labelled admission.gatekeeper.sh/ignore and those that its Config excludes" + named +
		". The policy doesn't; leave them out in its binding if they must stay exempt."
}

// expansionFaults leaves a Constraint that also judges what Gatekeeper expands workloads into. Its policy would admit those workloads.
func expansionFaults(source *manifest.Document, m match, documents []*manifest.Document) (faults []error) {
	for _, document := range inGroup(documents, expansionGroup) {
		var expansion struct {
			Spec struct {
				Generated struct {
					Group string `json:"group"`
					Kind  string `json:"kind"`
				} `json:"generatedGVK"`
			} `json:"spec"`
		}
		err := document.Decode(&expansion)
		if generated := expansion.Spec.Generated; m.Source != "Original" && (err != nil || m.hasKind(generated.Group, generated.Kind)) {
			faults = append(faults, source.FieldErrorf("spec.match", "it also judges what the ExpansionTemplate %s generates, which a policy can't; set source: Original to do without that", document.Name))
		}
	}
	return faults
}
