package waiver

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/lookup"
)

// NoOwner is the owner of a new waiver for a workload that has none.
const NoOwner = "unknown"

// Violation is one failure of a stored object, waived or not.
type Violation struct {
	// Holder is the object that fails or, if that is a Pod, its controller. Parent is the controller of Holder, if it has one.
	Holder, Parent kinds.Identity
	Policy         *policy
	Validation     int
	Key            string
	Owner, Message string
	// KeepOnly says that no new waiver is written for the violation. One that already covers it stays.
	KeepOnly bool
}

// Renewal is what Update needs to know from a scan, besides the violations.
type Renewal struct {
	// Until is when a new waiver ends, unless its workload already has one that ends sooner.
	Until time.Time
	// Installed are the policies as the cluster has them. A new waiver doesn't outlast its workload's waivers in these
	// either.
	Installed []*policy
	// WasScanned says whether the scan would have found a violation of an object.
	WasScanned func(kinds.Identity) bool
	// Unscanned names the policies of which the scan says nothing. Their waivers stay.
	Unscanned []string
	Creators  map[string]string
}

// Updated is a Waivers document as it should be after a scan.
type Updated struct {
	v1alpha1.Waivers
	// From is the document as it was. It is nil for a rule or a policy that had none.
	From *File
	// Dropped holds the indexes of its entries that are gone. Added and AddedCreators are new.
	Dropped       []int
	Added         []v1alpha1.Waiver
	AddedCreators map[string]string
}

// Update returns the Waivers files as they should be after a scan: without the waivers that no violation needs, and with a
// new one for each violation that has none. A new waiver ends no later than the earliest one that its workload already
// has, so scanning again never extends a deadline.
func (s *Set) Update(violations []Violation, renewal Renewal) (files []Updated) {
	byTarget := map[*target][]Violation{}
	for _, v := range violations {
		byTarget[s.targetOf(v.Policy)] = append(byTarget[s.targetOf(v.Policy)], v)
	}
	for _, t := range slices.SortedFunc(maps.Values(s.targets), func(a, b *target) int { return cmp.Or(cmp.Compare(a.rule, b.rule), cmp.Compare(a.policy, b.policy)) }) {
		u := &update{target: t, Renewal: renewal, earlier: map[string][]v1alpha1.Waiver{}, needed: map[v1alpha1.Waiver]bool{}}
		for _, w := range t.entries() {
			u.earlier[w.Name] = append(u.earlier[w.Name], w)
		}
		for _, p := range renewal.Installed {
			if s.targetOf(p) == t {
				u.installed = append(u.installed, excuse.WaiversIn(p)...)
			}
		}
		for _, v := range byTarget[t] {
			u.cover(v)
		}
		files = append(files, u.result()...) // Even a file with no entries tells --plan to enforce everywhere.
	}
	return files
}

// update holds what Set.Update has found so far for one rule or policy: which waivers are still needed, and which are new.
type update struct {
	*target
	Renewal
	// earlier holds the files' waivers by the name of their object.
	earlier   map[string][]v1alpha1.Waiver
	installed []excuse.Excuse
	needed    map[v1alpha1.Waiver]bool
	added     []v1alpha1.Waiver
}

const maxReason = 200

// cover marks the waivers that a violation needs, and adds one if it has none.
func (u *update) cover(v Violation) {
	workload := excuse.Topmost(v.Holder, v.Parent)
	checks := u.checksIn(v.Policy.Name)
	failure := excuse.Failure{Validation: &v.Validation, Key: v.Key, Match: lookup.MatchOf(v.Policy)}
	var others []excuse.Excuse
	covered := false
	for _, w := range slices.Concat(u.earlier[workload.Name], u.earlier[v.Holder.Name]) {
		others = append(others, Excuse(w))
		own := excuse.Naming(rows(w, checks, failure.Match), workload, v.Holder)
		if slices.ContainsFunc(own, func(row excuse.Excuse) bool { return row.Covers(failure) }) {
			u.needed[w] = true
			covered = true
		}
	}
	i := slices.IndexFunc(checks, func(c check) bool { return c.validation == wholeLookup || c.validation == v.Validation })
	if covered || v.KeepOnly || i < 0 {
		return
	}
	until := u.Until
	for _, other := range slices.Concat(excuse.Naming(others, workload, v.Holder), excuse.Naming(u.installed, workload, v.Holder)) {
		if other.Until.Before(until) {
			until = other.Until
		}
	}
	message := []rune(strings.Join(strings.Fields(v.Message), " "))
	w := v1alpha1.Waiver{
		Kind: workload.Kind.Kind, Namespace: workload.Namespace, Name: workload.Name, Check: checks[i].String(), Key: v.Key,
		Until: until.UTC().Format(time.RFC3339), Owner: cmp.Or(v.Owner, NoOwner), Reason: "Found by a scan: " + string(message[:min(len(message), maxReason)]),
	}
	// A waiver's key is read as a list entry, and could then cover too much: an image without a tag would stand for every
	// tag. So write the most specific entry that covers the key.
	covering := pattern.Covering(failure.Match, v.Key)
	if len(covering) > 0 {
		w.Key = covering[0]
	}
	// The requester chooses the key, and a star in it would be read as a wildcard. Only a host really stands for all that it covers.
	if match := failure.Match.OrDefault(); strings.Contains(v.Key, "*") && match != v1alpha1.MatchExact && (match != v1alpha1.MatchDomain || len(covering) == 0) {
		return
	}
	if groupOf(w) != workload.Kind.Group {
		w.Group = workload.Kind.Group
	}
	u.added = append(u.added, w)
	u.earlier[w.Name] = append(u.earlier[w.Name], w)
}

// stays reports whether a waiver is needed, or may be for all that the scan can tell.
func (u *update) stays(w v1alpha1.Waiver) bool {
	return u.needed[w] || !u.WasScanned(IdentityOf(w)) || slices.ContainsFunc(u.Unscanned, func(policyName string) bool {
		return slices.ContainsFunc(u.checksIn(policyName), func(c check) bool { return c.isWaivedBy(w) })
	})
}

// result keeps each earlier file and its order, and puts the new waivers at the end of the first.
func (u *update) result() (files []Updated) {
	for _, f := range u.files {
		file := Updated{Waivers: *f.DeepCopy(), From: f}
		file.Spec.Entries = nil
		for i, w := range f.Spec.Entries {
			if u.stays(w) {
				file.Spec.Entries = append(file.Spec.Entries, w)
			} else {
				file.Dropped = append(file.Dropped, i)
			}
		}
		files = append(files, file)
	}
	if len(files) == 0 {
		files = []Updated{{Waivers: v1alpha1.Waivers{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: Kind, Metadata: metav1.ObjectMeta{Name: cmp.Or(u.rule, u.policy)},
			Spec: v1alpha1.WaiversSpec{Rule: u.rule, Policy: u.policy, Entries: []v1alpha1.Waiver{}},
		}}}
	}
	slices.SortStableFunc(u.added, func(a, b v1alpha1.Waiver) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Check, b.Check), cmp.Compare(a.Key, b.Key))
	})
	first := &files[0]
	first.Spec.Entries = append(first.Spec.Entries, u.added...)
	first.Added, first.AddedCreators = u.added, map[string]string{}
	for kind, user := range u.Creators {
		if u.creators[kind] == "" && slices.ContainsFunc(first.Spec.Entries, func(w v1alpha1.Waiver) bool { return w.Kind+"."+w.Group == kind }) {
			first.AddedCreators[kind] = user
		}
	}
	first.Spec.Creators = maps.Collect(maps.All(first.Spec.Creators))
	maps.Copy(first.Spec.Creators, first.AddedCreators)
	return files
}
