package preflight

import (
	"context"
	"fmt"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// isNamespaceOf reports whether a document is the Namespace of a mirror's source.
func isNamespaceOf(m *v1alpha1.InventoryMirror, d *manifest.Document) bool {
	return d.GroupVersionKind() == kinds.Namespaces.GVK() && d.Name == m.Spec.Source.Kubernetes.Namespace
}

// HasNamespace implements inventory.Objects. Plain manifests may leave a namespace out, but then they can't show
// that it is empty and not misspelt.
func (c cachedObjects) HasNamespace(ctx context.Context) (bool, error) {
	name := c.spec.Source.Kubernetes.Namespace
	if c.cache.LacksNamespace(ctx, name) {
		objects, err := c.read(ctx)
		if err == nil && len(objects) == 0 {
			err = fmt.Errorf("spec.source.kubernetes.namespace: neither the state nor the input holds the namespace %s, or a %s in it", name, c.spec.Source.Kubernetes.Kind)
		}
		return err == nil, err
	}
	namespace, err := c.cache.Get(ctx, kinds.Namespaces, "", name)
	return namespace != nil && namespace.GetDeletionTimestamp() == nil, err
}
