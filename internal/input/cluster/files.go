package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/util/memo"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

// Files is a State read from manifests. Of two documents for one object, the later counts,
// and About.Superseded has the pair if their content differs.
type Files struct {
	about  About
	byKind map[schema.GroupKind]index
	// omitted are the kinds that a snapshot's cluster serves and the snapshot doesn't hold.
	omitted map[schema.GroupKind]bool
	// shards are the ConfigMaps that the snapshot asked for by name. For these it knows the answer even if ConfigMaps
	// are omitted.
	shards []string
	// listsIn are the namespaces whose heads and shards the snapshot holds. It is nil if the snapshot doesn't say.
	listsIn []string
	// labels remembers those of each ConfigMap, so that a search doesn't parse every shard again.
	labels memo.Map[*manifest.Document, map[string]string]
	// leased are the snapshot's documents that may hold a lease.
	leased map[*manifest.Document]bool
}

// FromDocuments returns the state that the documents describe: plain manifests, a snapshot, or a
// snapshot with manifests on top. Two objects with one name and different UIDs are an error, and so is a
// list or a mirror with a field of the wrong type.
func FromDocuments(documents []*manifest.Document, now time.Time) (*Files, error) {
	f := Empty(now)
	f.about.Origin = OriginManifests
	saved, plain, err := f.readSnapshot(documents)
	if err != nil {
		return nil, err
	}
	if f.about.Origin == OriginSnapshot {
		f.about.OnTop = plain
	}
	for _, document := range plain {
		gvk := document.GroupVersionKind()
		if !slices.ContainsFunc(f.about.Present, func(r kinds.Resource) bool { return r.GVK() == gvk }) {
			f.about.Present = append(f.about.Present, Guess(document))
		}
	}
	if err := f.buildIndexes(saved, plain); err != nil {
		return nil, err
	}
	if err := f.requireOwnKindsDecode(); err != nil {
		return nil, err
	}
	return f, nil
}

// Empty returns the state of a run that was given none.
func Empty(now time.Time) *Files {
	return &Files{about: About{Origin: OriginNone, Time: now}, byKind: map[schema.GroupKind]index{}}
}

// Guess infers a resource from one of its objects, for a kind that neither a server nor a CRD describes.
func Guess(document *manifest.Document) kinds.Resource {
	gvk := document.GroupVersionKind()
	plural, singular := meta.UnsafeGuessKindToResource(gvk)
	if strings.HasSuffix(singular.Resource, "ay") || strings.HasSuffix(singular.Resource, "ey") { // The library would write "gatewaies".
		plural.Resource = singular.Resource + "s"
	}
	return kinds.Resource{
		Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Plural: plural.Resource,
		Namespaced: document.Namespace != "", Stored: true, Guessed: true,
	}
}

// About implements State.
func (f *Files) About() About { return f.about }

// List implements State. A document that doesn't decode fails the listing, after the others were visited.
func (f *Files) List(_ context.Context, resource kinds.Resource, namespace string, visit func([]runtime.Object) error) error {
	return f.list(resource, func(in string) bool { return namespace == "" || in == "" || in == namespace }, visit)
}

// ListSlice implements State.
func (f *Files) ListSlice(_ context.Context, resource kinds.Resource, own slice.Slice, visit func([]runtime.Object) error) error {
	return f.list(resource, own.Has, visit)
}

func (f *Files) list(resource kinds.Resource, wanted func(namespace string) bool, visit func([]runtime.Object) error) error {
	if f.omitted[resource.GroupKind()] {
		return ErrOmitted
	}
	var selected []*manifest.Document
	for _, document := range f.byKind[resource.GroupKind()].documents {
		if wanted(namespaceOf(document, resource)) {
			selected = append(selected, document)
		}
	}
	type decoded struct {
		object runtime.Object
		err    error
	}
	var faults []error
	for documents := range slices.Chunk(selected, pageSize) {
		var page []runtime.Object
		results := parallel.Map(documents, func(document *manifest.Document) decoded {
			object, err := f.decode(document, resource)
			if err == nil && lacksContainers(object) {
				err = cutShort(document, errors.New("it has no containers"))
			}
			return decoded{object, err}
		})
		for _, d := range results {
			if d.err != nil {
				faults = append(faults, d.err)
			} else {
				page = append(page, d.object)
			}
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	return errors.Join(faults...)
}

func namespaceOf(document *manifest.Document, resource kinds.Resource) string {
	if !resource.Namespaced {
		return ""
	}
	return cmp.Or(document.Namespace, metav1.NamespaceDefault)
}

// Get implements State.
func (f *Files) Get(_ context.Context, resource kinds.Resource, namespace, name string) (runtime.Object, error) {
	if document := f.Document(resource, namespace, name); document != nil {
		return f.decode(document, resource)
	}
	wasAsked := resource.GroupKind() == kinds.ConfigMaps.GroupKind() && slices.Contains(f.shards, namespace+"/"+name)
	if f.omitted[resource.GroupKind()] && !wasAsked {
		return nil, ErrOmitted
	}
	return nil, apierrors.NewNotFound(resource.GVR().GroupResource(), name)
}

// Document returns an object as it was written, or nil.
func (f *Files) Document(resource kinds.Resource, namespace, name string) *manifest.Document {
	x := f.byKind[resource.GroupKind()]
	if document := x.find(namespace, name); document != nil || resource.Namespaced || x.clusterWide {
		return document
	}
	// The kind's CRD came from elsewhere, so the index couldn't know that namespaces are to be ignored.
	if position := slices.IndexFunc(x.documents, func(d *manifest.Document) bool { return d.Name == name }); position >= 0 {
		return x.documents[position]
	}
	return nil
}
