package apiserver

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// noteBlanked marks as unknown the values of the request's Secret that a snapshot has blanked. Otherwise a policy would
// judge an empty string where the server sees the value.
func (r *request) noteBlanked() {
	for _, path := range slices.Concat(blankedPaths("object", r.object), blankedPaths("oldObject", r.old)) {
		r.unknown = append(r.unknown, policy.Unknown{Path: path, Name: strings.Join(path[:len(path)-1], "."), Why: cluster.ErrRedacted.Error()})
	}
}

// blankedPaths returns the paths of a Secret's empty values and annotations, starting at root, which is the Secret's
// name in CEL.
func blankedPaths(root string, object runtime.Object) (paths []expr.Path) {
	var data map[string][]byte
	var annotations map[string]string
	switch secret := object.(type) {
	case *core.Secret:
		data, annotations = secret.Data, secret.Annotations
	case *corev1.Secret:
		data, annotations = secret.Data, secret.Annotations
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if len(data[key]) == 0 {
			paths = append(paths, expr.Path{root, "data", key})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if annotations[key] == "" {
			paths = append(paths, expr.Path{root, "metadata", "annotations", key})
		}
	}
	return paths
}
