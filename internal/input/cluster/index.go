package cluster

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// index holds the documents of one kind, sorted by namespace and name as a server lists them. It is a
// slice because a map would take as much memory again as the documents.
type index struct {
	documents []*manifest.Document
	// clusterWide says that the kind has no namespaces. The server then ignores an object's
	// metadata.namespace, which charts often set all the same.
	clusterWide bool
}

func (x index) compare(d *manifest.Document, namespace, name string) int {
	if x.clusterWide {
		return cmp.Compare(d.Name, name)
	}
	return cmp.Or(cmp.Compare(cmp.Or(d.Namespace, metav1.NamespaceDefault), cmp.Or(namespace, metav1.NamespaceDefault)), cmp.Compare(d.Name, name))
}

// newIndex sorts the documents in place. Of several for one object it keeps the last, after passing
// them all to repeated in their original order.
func newIndex(documents []*manifest.Document, clusterWide bool, repeated func([]*manifest.Document)) index {
	x := index{documents: documents[:0], clusterWide: clusterWide}
	slices.SortStableFunc(documents, func(a, b *manifest.Document) int { return x.compare(a, b.Namespace, b.Name) })
	for len(documents) > 0 {
		first, count := documents[0], 1
		// Documents without a name are different objects, since each gets a generated one.
		for first.Name != "" && count < len(documents) && x.compare(documents[count], first.Namespace, first.Name) == 0 {
			count++
		}
		if count > 1 {
			repeated(documents[:count])
		}
		x.documents = append(x.documents, documents[count-1])
		documents = documents[count:]
	}
	return x
}

func (x index) find(namespace, name string) *manifest.Document {
	if i, found := slices.BinarySearchFunc(x.documents, name, func(d *manifest.Document, name string) int { return x.compare(d, namespace, name) }); found {
		return x.documents[i]
	}
	return nil
}

// buildIndexes sorts the state's documents into one index for each kind. A later layer goes on top of an earlier.
func (f *Files) buildIndexes(layers ...[]*manifest.Document) error {
	byKind := map[schema.GroupKind][]*manifest.Document{}
	for _, documents := range layers {
		for _, document := range documents {
			kind := document.GroupVersionKind().GroupKind()
			byKind[kind] = append(byKind[kind], document)
		}
	}
	clusterWide := clusterWideKinds(byKind, f.about.Served)
	var found duplicates
	// The kinds are sorted so that every run names the same conflict first.
	for _, kind := range slices.SortedFunc(maps.Keys(byKind), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) }) {
		f.byKind[kind] = newIndex(byKind[kind], clusterWide[kind], found.add)
	}
	f.about.Superseded = found.superseded
	return found.err()
}

// clusterWideKinds returns the kinds that are known to have no namespaces, from the tables of built-in
// kinds, from what a snapshot's server serves, and from the CRDs among the documents.
func clusterWideKinds(byKind map[schema.GroupKind][]*manifest.Document, served []kinds.Resource) map[schema.GroupKind]bool {
	clusterWide := map[schema.GroupKind]bool{kinds.Allowlists.GroupKind(): true, kinds.Denylists.GroupKind(): true, kinds.Mirrors.GroupKind(): true}
	for _, resource := range served {
		clusterWide[resource.GroupKind()] = !resource.Namespaced
	}
	unknown := false
	for kind, documents := range byKind {
		if resource, _, builtin := kinds.History(documents[0].GroupVersionKind()); builtin {
			clusterWide[kind] = !resource.Namespaced
		}
		_, known := clusterWide[kind]
		unknown = unknown || !known
	}
	if !unknown { // CRDs can be megabytes each, so they are read only if they can add something.
		return clusterWide
	}
	for _, document := range byKind[kinds.CRDs.GroupKind()] {
		var crd struct {
			Spec struct {
				Group string `json:"group"`
				Scope string `json:"scope"`
				Names struct {
					Kind string `json:"kind"`
				} `json:"names"`
			} `json:"spec"`
		}
		if document.Decode(&crd) == nil { // A CRD that doesn't decode is reported when the CRDs are listed.
			clusterWide[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = crd.Spec.Scope == "Cluster"
		}
	}
	return clusterWide
}
