package cache

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

func (c *Cache) buildCatalog(ctx context.Context) error {
	c.Catalog = kinds.NewCatalog(c.Served)
	if c.Emulated != c.Version {
		c.replaceBuiltins(c.Emulated)
	}
	if len(c.Present) == 0 {
		return nil
	}
	definitions, err := c.List(ctx, kinds.CRDs, "")
	if err != nil {
		return err
	}
	for _, definition := range definitions {
		c.define(definition)
	}
	return nil
}

// replaceBuiltins adds the built-in kinds that a Kubernetes version serves by default, and removes those that it
// doesn't have.
func (c *Cache) replaceBuiltins(version kinds.Minor) {
	for _, served := range c.Served {
		if _, span, builtin := kinds.History(served.GVK()); builtin && !span.Has(version) {
			c.Catalog.Remove(served.GVK())
		}
	}
	for _, resource := range kinds.Builtin(version) {
		c.Catalog.Add(resource)
	}
}

// GuessedNames is the annotation of a CRD that was made from a schema alone, so that its plural and scope are guesses.
const GuessedNames = "vapmirror.io/guessed-names"

// define serves the versions of a CRD. It does nothing for any other object.
func (c *Cache) define(object Object) {
	definition, ok := object.(*apiextensionsv1.CustomResourceDefinition)
	if !ok {
		return
	}
	c.codecs = &memo.Map[schema.GroupKind, codec.Codec]{}
	for _, old := range c.Catalog.All() {
		if old.Group == definition.Spec.Group && old.Kind == definition.Spec.Names.Kind {
			c.Catalog.Remove(old.GVK())
		}
	}
	for _, version := range definition.Spec.Versions {
		if version.Served {
			c.Catalog.Add(kinds.Resource{
				Group: definition.Spec.Group, Version: version.Name, Kind: definition.Spec.Names.Kind, Plural: definition.Spec.Names.Plural,
				Namespaced: definition.Spec.Scope == apiextensionsv1.NamespaceScoped, Stored: true, Guessed: definition.Annotations[GuessedNames] != "",
				InlineStatus: version.Subresources == nil || version.Subresources.Status == nil,
			})
		}
	}
}

// guess serves a kind of which only an object is known, unless Kubernetes or a CRD describes it.
func (c *Cache) guess(guess kinds.Resource) {
	if _, found := c.Catalog.Find(guess.GVK()); found {
		return
	}
	if builtin, _, found := kinds.History(guess.GVK()); found {
		c.Catalog.Add(builtin)
		return
	}
	known := func(r kinds.Resource) bool { return r.GroupKind() == guess.GroupKind() && !r.Guessed }
	if !slices.ContainsFunc(c.Catalog.All(), known) {
		c.Catalog.Add(guess)
	}
}

// Codec returns the codec of a resource's kind.
func (c *Cache) Codec(ctx context.Context, resource kinds.Resource) (codec.Codec, error) {
	if codec.IsBuiltin(resource.GVK()) {
		return codec.Builtin(), nil
	}
	return c.codecs.Get(resource.GroupKind(), func() (codec.Codec, error) {
		object, err := c.Get(ctx, kinds.CRDs, "", resource.String())
		if err != nil {
			return nil, err
		}
		if definition, ok := object.(*apiextensionsv1.CustomResourceDefinition); ok {
			return codec.NewCustom(definition)
		}
		return &codec.Custom{}, nil
	})
}
