package check

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
)

// createdNamespaces returns the Namespaces that a deployer would create because they are missing, or would add its
// metadata to. If the state is incomplete, it leaves out one that the deployer gives no metadata: that may well exist
// already, with labels that we don't know.
func createdNamespaces(ctx context.Context, c *cache.Cache, cluster render.Cluster) (created []*manifest.Document) {
	for _, document := range cluster.Created {
		var namespace corev1.Namespace
		existing, err := c.Get(ctx, kinds.Namespaces, "", document.Name)
		if err != nil || document.Decode(&namespace) != nil {
			continue
		}
		stored, exists := existing.(*corev1.Namespace)
		switch {
		case len(namespace.Labels)+len(namespace.Annotations) == 0 && (exists || !c.Complete()):
		case exists:
			merged := stored.DeepCopy()
			merged.TypeMeta = namespace.TypeMeta
			merged.Labels, merged.Annotations = labels.Merge(stored.Labels, namespace.Labels), labels.Merge(stored.Annotations, namespace.Annotations)
			data, _ := json.Marshal(merged) // A Namespace always marshals.
			created = append(created, manifest.FromJSON(document.File, data))
		default:
			created = append(created, document)
		}
	}
	return created
}
