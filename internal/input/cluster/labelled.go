package cluster

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// Labelled names the ConfigMaps of one namespace that have a label. That is how a list's head and shards are found, since
// their names are generated.
type Labelled struct {
	Namespace, Label string
	// Value is the label's. "" stands for any.
	Value string
}

// ParamsOf names a mirror's heads, or its shards.
func ParamsOf(mirror string, role param.Role, namespace string) Labelled {
	return Labelled{namespace, string(role), role.Labels(mirror)[string(role)]}
}

// Has reports whether a ConfigMap is one of those named.
func (l Labelled) Has(configMap metav1.Object) bool {
	return configMap.GetNamespace() == l.Namespace && l.matches(configMap.GetLabels())
}

func (l Labelled) matches(labels map[string]string) bool {
	value, has := labels[l.Label]
	return has && (l.Value == "" || l.Value == value)
}

func (l Labelled) selector() string {
	if l.Value == "" {
		return l.Label
	}
	return l.Label + "=" + l.Value
}

// ListLabelled implements State.
func (l *Live) ListLabelled(ctx context.Context, wanted Labelled, visit func([]runtime.Object) error) error {
	return l.list(ctx, kinds.ConfigMaps, wanted.Namespace, wanted.selector(), visit)
}

// ErrListsOmitted means that a snapshot lacks the heads and shards that were asked for.
var ErrListsOmitted = errors.New("the snapshot doesn't hold the lists of this namespace; take it again with the Role vapmirror-shard-reader there, or use --mirror")

// ListLabelled implements State. A snapshot that omits ConfigMaps still has heads and shards, or else is from a release
// that wrote none.
func (f *Files) ListLabelled(_ context.Context, wanted Labelled, visit func([]runtime.Object) error) error {
	if f.omitted[kinds.ConfigMaps.GroupKind()] && f.listsIn != nil && !slices.Contains(f.listsIn, wanted.Namespace) {
		return ErrListsOmitted
	}
	var page []runtime.Object
	for _, document := range f.byKind[kinds.ConfigMaps.GroupKind()].documents {
		if namespaceOf(document, kinds.ConfigMaps) != wanted.Namespace {
			continue
		}
		labels, err := f.labels.Get(document, func() (map[string]string, error) {
			var object metav1.PartialObjectMetadata
			err := decodeInto(document, &object)
			return object.Labels, err
		})
		if err != nil {
			return err
		}
		if !wanted.matches(labels) {
			continue
		}
		object, err := f.decode(document, kinds.ConfigMaps)
		if err != nil {
			return err
		}
		page = append(page, object)
	}
	return visit(page)
}
