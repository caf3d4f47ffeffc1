package apiserver

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// Describe adds to changes a CRD for a kind that has none, made from a guess at its names and from schemas, one for
// each version.
func (e *Evaluator) Describe(changes *cache.Changes, guess kinds.Resource, schemas map[string]*apiextensionsv1.JSONSchemaProps) {
	definition := &apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: guess.Group, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: guess.Kind, Plural: guess.Plural}, Scope: apiextensionsv1.ClusterScoped,
		// How one version becomes another isn't known, so a verdict that needs it is undecided.
		Conversion: &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter},
	}}
	definition.SetGroupVersionKind(kinds.CRDs.GVK())
	definition.Name, definition.Annotations = guess.String(), map[string]string{cache.GuessedNames: "true"}
	if guess.Namespaced {
		definition.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	for i, name := range slices.Sorted(maps.Keys(schemas)) {
		definition.Spec.Versions = append(definition.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: name, Served: true, Storage: i == 0, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: schemas[name]},
			// Nearly every kind has this, and it makes the server ignore a manifest's status.
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
		})
	}
	codec.Builtin().Default(definition)
	changes.Add = append(changes.Add, definition)

	// The new CRD replaces every version of the kind, so those without a schema are added back as guesses. They are the
	// versions in the state, and those that a policy names: the policy matches an object of another version only if its
	// own is served.
	var others []string
	for _, resource := range e.cache.Catalog.All() {
		if resource.GroupKind() == guess.GroupKind() {
			others = append(others, resource.Version)
		}
	}
	for _, rule := range e.rules() {
		if slices.Contains(rule.APIGroups, guess.Group) && slices.Contains(rule.Resources, guess.Plural) && !slices.Contains(rule.APIVersions, "*") {
			others = append(others, rule.APIVersions...)
		}
	}
	for _, guess.Version = range others {
		changes.Guess = append(changes.Guess, guess)
	}
}
