package cluster

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// These errors mean that a snapshot lacks what was asked for.
var (
	ErrOmitted  = errors.New("the snapshot doesn't hold this kind; take it with --objects, as a user who may list the kind")
	ErrRedacted = errors.New("a snapshot holds no Secret's values")
)

// A snapshot is JSON, one value per line: a header, the objects, and a last line that counts them, so
// that a truncated file is noticed.
const (
	snapshotKind    = "Snapshot"
	snapshotEndKind = "SnapshotEnd"
	snapshotFormat  = 1
)

type snapshotHeader struct {
	APIVersion        string           `json:"apiVersion"`
	Kind              string           `json:"kind"`
	Format            int              `json:"format"`
	Cluster           string           `json:"cluster,omitempty"`
	TakenAt           time.Time        `json:"takenAt"`
	KubernetesVersion string           `json:"kubernetesVersion"`
	Served            []kinds.Resource `json:"served"`
	// Unavailable maps each group version that couldn't be discovered to the cause.
	Unavailable map[string]string `json:"unavailable,omitempty"`
}

type snapshotEnd struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Objects    int    `json:"objects"`
	// Held are the resources of which the snapshot has every object.
	Held []string `json:"held"`
	// Shards are the ConfigMaps that were asked for by name, as namespace/name. One that the snapshot lacks didn't exist.
	Shards []string `json:"shards,omitempty"`
	// ListsIn are the namespaces of which the snapshot has every head and shard. Earlier releases didn't write it.
	ListsIn []string `json:"listsIn"`
}

// readSnapshot reads the header of the snapshot among the documents, if there is one. It returns the
// snapshot's objects and the documents outside it.
func (f *Files) readSnapshot(documents []*manifest.Document) (saved, plain []*manifest.Document, err error) {
	is := func(kind string) func(*manifest.Document) bool {
		return func(d *manifest.Document) bool {
			return d.GroupVersionKind().GroupKind() == v1alpha1.GroupVersion.WithKind(kind).GroupKind()
		}
	}
	first, last := slices.IndexFunc(documents, is(snapshotKind)), slices.IndexFunc(documents, is(snapshotEndKind))
	switch {
	case first < 0 && last < 0:
		return nil, documents, nil
	case first < 0 || last < first:
		return nil, nil, documents[max(first, last)].Errorf("", "the snapshot is cut short; take it again")
	case slices.ContainsFunc(documents[first+1:], is(snapshotKind)):
		return nil, nil, errors.New("the state holds more than one snapshot")
	}
	var header snapshotHeader
	var end snapshotEnd
	err = errors.Join(documents[first].Decode(&header), documents[last].Decode(&end))
	switch {
	case header.Format > snapshotFormat:
		return nil, nil, documents[first].Errorf("", "the snapshot has format %d, and this release reads up to %d; upgrade vapmirror", header.Format, snapshotFormat)
	case err != nil:
		return nil, nil, documents[first].Errorf("", "the snapshot is damaged: %w", err)
	case end.Objects != last-first-1:
		return nil, nil, documents[first].Errorf("", "the snapshot should hold %d objects and holds %d; to add objects, give another --state", end.Objects, last-first-1)
	}
	now := f.about.Time
	if now.Before(header.TakenAt) { // The server's clock may be ahead of ours.
		now = header.TakenAt
	}
	f.about = About{Origin: OriginSnapshot, Name: header.Cluster, Time: now, TakenAt: header.TakenAt, Served: header.Served, Unavailable: map[schema.GroupVersion]error{}}
	if f.about.Version, err = kinds.ParseMinor(header.KubernetesVersion); err != nil {
		return nil, nil, documents[first].Errorf("", "the snapshot is damaged: %w", err)
	}
	for groupVersion, cause := range header.Unavailable {
		f.about.Unavailable[schema.FromAPIVersionAndKind(groupVersion, "").GroupVersion()] = errors.New(cause)
	}
	f.omitted, f.shards, f.listsIn = map[schema.GroupKind]bool{}, end.Shards, end.ListsIn
	for _, resource := range header.Served {
		f.omitted[resource.GroupKind()] = !slices.Contains(end.Held, resource.String())
	}
	saved = documents[first+1 : last]
	f.leased = map[*manifest.Document]bool{}
	for _, document := range saved {
		if mayHoldLease(document) {
			f.leased[document] = true
		}
	}
	return saved, slices.Concat(documents[:first], documents[last+1:]), nil
}
