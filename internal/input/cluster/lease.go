package cluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// mayHoldLease reports whether a document is of a kind that renewLease changes.
func mayHoldLease(document *manifest.Document) bool {
	kind := document.GroupVersionKind().GroupKind()
	return kind == kinds.Allowlists.GroupKind() || kind == kinds.Denylists.GroupKind() || kind == kinds.ConfigMaps.GroupKind()
}

// renewLease moves the end of a saved list's lease forward by the snapshot's age, unless it had already ended. The
// object is a list, a head, a shard or a mirror's ConfigMap.
//
// A snapshot is judged at the present time, so that waivers, exceptions and entries that have ended since it was taken
// don't count. But a lease lasts only minutes, and in the cluster the controller has gone on renewing it.
func renewLease(object runtime.Object, savedAt, now time.Time) {
	renewed := func(validUntil string) string {
		end, err := time.Parse(time.RFC3339, validUntil)
		if err != nil || !end.After(savedAt) {
			return validUntil
		}
		return end.Add(now.Sub(savedAt)).UTC().Format(time.RFC3339)
	}
	switch object := object.(type) {
	case *corev1.ConfigMap:
		if end, leased := object.Annotations[v1alpha1.ValidUntilAnnotation]; leased {
			object.Annotations[v1alpha1.ValidUntilAnnotation] = renewed(end)
		}
		// This time can't have passed while a timer runs, so the controller would have moved it on too.
		if end, err := time.Parse(time.RFC3339, object.Annotations[v1alpha1.NotAfterAnnotation]); err == nil && end.After(savedAt) && !end.After(now) {
			object.Annotations[v1alpha1.NotAfterAnnotation] = now.Add(time.Second).UTC().Format(time.RFC3339)
		}
	case *unstructured.Unstructured:
		spec, _ := object.Object["spec"].(map[string]any)
		if end, leased := spec["validUntil"].(string); leased {
			spec["validUntil"] = renewed(end)
		}
	}
}
