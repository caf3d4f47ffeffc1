package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/listdiff"
	"github.com/vapmirror/vapmirror/internal/preflight/poll"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
)

// Mirrors are the InventoryMirrors in some files.
type Mirrors struct {
	mirrors []*v1alpha1.InventoryMirror
	// documents are all that the files hold. A source inside the cluster counts those of its kind as stored.
	documents []*manifest.Document
}

// ReadMirrors reads files that hold at least one mirror.
func ReadMirrors(ctx context.Context, loader *manifest.Loader, paths []string) (*Mirrors, error) {
	documents, err := loader.LoadValid(paths...)
	if err != nil {
		return nil, err
	}
	found, first := &Mirrors{documents: documents}, map[string]*manifest.Document{}
	for _, document := range documents {
		if isCutShort(document, v1alpha1.GroupVersion.Group) {
			return nil, document.Errorf("", "the %s has no name; is the file cut short?", document.Kind)
		}
		if document.Kind != "InventoryMirror" {
			continue
		}
		if earlier := first[document.Name]; earlier != nil && earlier.Equal(document) {
			continue
		} else if earlier != nil {
			return nil, document.Errorf("", "InventoryMirror %s differs from the one at %s, and one would replace the other", document.Name, earlier.Place())
		}
		first[document.Name] = document
		m, err := preflight.ParseOwn[v1alpha1.InventoryMirror](ctx, document)
		if err != nil {
			return nil, err
		}
		found.mirrors = append(found.mirrors, m)
	}
	if len(found.mirrors) == 0 {
		return nil, fmt.Errorf("%s holds no InventoryMirror", paths[0])
	}
	return found, nil
}

// NeedState reports whether one of the mirrors has its source inside the cluster.
func (f *Mirrors) NeedState() bool { return slices.ContainsFunc(f.mirrors, isInCluster) }

// Fetch polls every mirror. One that isn't confirmed fails them all.
func (f *Mirrors) Fetch(ctx context.Context, state cluster.State, secrets *Secrets) (lists []published.List, err error) {
	for _, m := range f.mirrors {
		list := listOf(m)
		if isInCluster(m) {
			list.Spec, err = f.pollState(ctx, m, state)
		} else {
			list.Spec, err = poll.URL(ctx, m, secrets)
		}
		if err != nil {
			return nil, err
		}
		lists = append(lists, list)
	}
	return lists, nil
}

// Diff polls every mirror, and compares each answer with the state's list.
func (f *Mirrors) Diff(ctx context.Context, state cluster.State, secrets *Secrets, operatorNamespace string) (diffs listdiff.Diffs, err error) {
	lists, err := f.Fetch(ctx, state, secrets)
	if err != nil {
		return diffs, err
	}
	c, err := preflight.Overlay(ctx, state, nil)
	if err != nil {
		return diffs, err
	}
	for i, m := range f.mirrors {
		if _, err := lists[i].Params(operatorNamespace, time.Time{}); err != nil { // The controller would fail this poll.
			return diffs, err
		}
		diff, err := listdiff.Of(ctx, c, m, lists[i].Spec.Entries, operatorNamespace, time.Now())
		if err != nil {
			return diffs, err
		}
		diffs.Lists = append(diffs.Lists, diff)
	}
	return diffs, nil
}

// pollState polls a source inside the cluster. The files' objects of the source's kind count as stored.
func (f *Mirrors) pollState(ctx context.Context, m *v1alpha1.InventoryMirror, state cluster.State) (*list.Spec, error) {
	c, err := preflight.Overlay(ctx, state, poll.Relevant(m, f.documents))
	if err != nil {
		return nil, err
	}
	// What a snapshot holds was confirmed when it was taken, and no later.
	return poll.Cluster(ctx, m, c, cmp.Or(c.TakenAt, c.Time))
}

// inventories is what Inputs.Mirrors add to an evaluator.
type inventories struct {
	lists     []published.List
	inCluster []*v1alpha1.InventoryMirror
}

// askInventories asks each inventory that has a URL. Those inside the cluster are left to the evaluator, which reads the state.
func (in *Inputs) askInventories(ctx context.Context) (*inventories, error) {
	asked := &inventories{}
	if len(in.Mirrors) == 0 {
		return asked, nil
	}
	found, err := ReadMirrors(ctx, in.Loader, in.Mirrors)
	if err != nil {
		return nil, err
	}
	for _, m := range found.mirrors {
		if isInCluster(m) {
			if i := slices.IndexFunc(found.documents, func(d *manifest.Document) bool { return poll.MayBeEntry(m, d) }); i >= 0 {
				entry := found.documents[i]
				return nil, entry.Errorf("", "%s %s would not count for the mirror %s in a file of --mirror; move it to the input or to --state", entry.Kind, entry.Name, m.Name)
			}
			asked.inCluster = append(asked.inCluster, m)
			continue
		}
		list := listOf(m)
		if list.Spec, err = poll.URL(ctx, m, in.Secrets); err != nil {
			return nil, err
		}
		asked.lists = append(asked.lists, list)
	}
	return asked, nil
}

func isInCluster(m *v1alpha1.InventoryMirror) bool { return m.Spec.Source.Kubernetes != nil }

// listOf returns a mirror's list, as yet without its content.
func listOf(m *v1alpha1.InventoryMirror) published.List {
	return published.List{Place: published.PlainPlace(m.Name, m.Spec.List)}
}
