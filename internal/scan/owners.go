package scan

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// owners gathers findings, and follows controller references up to the top. References are followed
// by name, because a restored or exported object has another UID.
type owners struct {
	state   cluster.State
	catalog *kinds.Catalog

	// parents holds the owner of each owned object that may itself own others.
	parents map[kinds.Identity]*report.Object
	// listed are the kinds for which parents is complete. For other kinds an owner is fetched when needed.
	listed     map[schema.GroupKind]bool
	unreadable map[schema.GroupKind]bool
	// groups holds findings under the object or, for a Pod, under its owner, so that replicas cost no memory.
	groups map[groupKey]*group
	teams  teams
	// stored holds the holders that were listed themselves, and partlyJudged those with a gap of their own.
	stored, partlyJudged map[kinds.Identity]bool
}

// groupKey includes the namespace so that the Pods of a cluster-wide owner form a group in each namespace. A whole
// scan then has the same groups as its slices.
type groupKey struct {
	holder    kinds.Identity
	namespace string
}

func identify(object report.Object) kinds.Identity {
	return kinds.Identity{Kind: schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind(), Namespace: object.Namespace, Name: object.Name}
}

var podKind = schema.GroupKind{Kind: "Pod"}

func newOwners(state cluster.State, catalog *kinds.Catalog, teamLabel string) *owners {
	return &owners{
		state: state, catalog: catalog, parents: map[kinds.Identity]*report.Object{}, groups: map[groupKey]*group{},
		listed: map[schema.GroupKind]bool{}, unreadable: map[schema.GroupKind]bool{},
		stored: map[kinds.Identity]bool{}, partlyJudged: map[kinds.Identity]bool{},
		teams: teams{
			label: teamLabel, labels: map[kinds.Identity]string{}, ofPods: map[groupKey]consensus{},
			objects: map[groupKey]int{}, clusterWide: map[kinds.Identity]report.Object{},
		},
	}
}

// ownerOf returns an object's controller. A Node doesn't count, though its static Pods name it as theirs.
func ownerOf(object metav1.Object) *metav1.OwnerReference {
	if owner := metav1.GetControllerOf(object); owner != nil && (owner.APIVersion != "v1" || owner.Kind != "Node") {
		return owner
	}
	return nil
}

func (o *owners) add(outcome outcome) {
	holder := outcome.object
	parent := o.resolve(outcome.owner, holder.Namespace)
	if parent != nil && parent.Namespace == "" {
		o.teams.clusterWide[identify(*parent)] = *parent
	}
	if parent != nil && identify(holder).Kind == podKind {
		holder = *parent
	} else if parent != nil {
		o.parents[identify(holder)] = parent
	}
	key := groupKey{identify(holder), outcome.object.Namespace}
	if outcome.evaluated {
		o.teams.objects[key]++
	}
	if holder == outcome.object && !outcome.retired {
		o.stored[key.holder] = true
	}
	if slices.ContainsFunc(outcome.gaps, func(gap report.Gap) bool { return gap.Namespace != "" }) {
		o.partlyJudged[key.holder] = true
	}
	if outcome.team != "" && holder == outcome.object {
		o.teams.labels[key.holder] = outcome.team
	} else if outcome.team != "" {
		pods := o.teams.ofPods[key]
		pods.add(outcome.team)
		o.teams.ofPods[key] = pods
	}
	for _, finding := range outcome.findings {
		if o.groups[key] == nil {
			o.groups[key] = &group{object: holder}
		}
		o.groups[key].merge(report.SharedFinding{Finding: finding, OnHolder: holder == outcome.object && finding.Objects[holder.Kind] > 0})
	}
}

func (o *owners) resolve(owner *metav1.OwnerReference, namespace string) *report.Object {
	if owner == nil {
		return nil
	}
	if resource, found := o.catalog.Find(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)); found && !resource.Namespaced {
		namespace = ""
	}
	return &report.Object{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: namespace, Name: owner.Name}
}

func (o *owners) parent(ctx context.Context, object report.Object) *report.Object {
	id := identify(object)
	if parent, known := o.parents[id]; known || o.listed[id.Kind] && id.Kind != podKind || o.unreadable[id.Kind] {
		return parent
	}
	o.parents[id] = nil
	resource, served := o.catalog.Find(schema.FromAPIVersionAndKind(object.APIVersion, object.Kind))
	if !served {
		return nil
	}
	stored, err := o.state.Get(ctx, resource, object.Namespace, object.Name)
	if err != nil {
		o.unreadable[id.Kind] = !apierrors.IsNotFound(err)
		return nil
	}
	if metadata, err := meta.Accessor(stored); err == nil {
		o.parents[id], o.teams.labels[id] = o.resolve(ownerOf(metadata), object.Namespace), metadata.GetLabels()[o.teams.label]
	}
	return o.parents[id]
}

// chain returns an object and its owners. It ends at the top-level one or, since anyone can write a cycle of
// references, at the first that it holds twice.
func (o *owners) chain(ctx context.Context, object report.Object) []report.Object {
	chain, seen := []report.Object{object}, map[kinds.Identity]bool{}
	for !seen[identify(object)] {
		seen[identify(object)] = true
		if parent := o.parent(ctx, object); parent != nil {
			object, chain = *parent, append(chain, *parent)
		}
	}
	return chain
}

func (o *owners) top(ctx context.Context, object report.Object) report.Object {
	chain := o.chain(ctx, object)
	return chain[len(chain)-1]
}

// shares returns each group with its top-level owner.
func (o *owners) shares(ctx context.Context) []report.Share {
	shares := make([]report.Share, 0, len(o.groups))
	for key, g := range o.groups {
		shares = append(shares, report.Share{Holder: g.object, Namespace: key.namespace, Findings: g.findings})
	}
	slices.SortFunc(shares, func(a, b report.Share) int { return compareObjects(a.Holder, b.Holder) }) // So that owners are asked for in a fixed order.
	for i := range shares {
		share := &shares[i]
		share.Top = o.top(ctx, share.Holder)
		share.Owner = o.teamOf(groupKey{identify(share.Holder), share.Namespace})
		if parent := o.parents[identify(share.Holder)]; parent != nil {
			share.Parent = *parent
		}
	}
	return shares
}

func (o *owners) unreadableKinds() []string {
	var names []string
	for kind, unreadable := range o.unreadable {
		if unreadable {
			names = append(names, kind.String())
		}
	}
	return names
}
