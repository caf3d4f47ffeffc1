package scan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// usage counts who uses each entry, from the findings of the evaluator's probes.
type usage struct {
	entries map[entry]*report.EntryUse
	// lists are as they were before any what-if.
	lists map[string]published.List
}

type entry struct {
	mirror, key string
}

// newUsage starts with the entries of the lists that have a probe, which is a policy that reports each key it would look
// up. The other lists get no rows, or their entries would all seem unused.
func newUsage(lists []published.List, probed []string) *usage {
	u := &usage{entries: map[entry]*report.EntryUse{}, lists: map[string]published.List{}}
	for _, list := range lists {
		if !slices.Contains(probed, list.Name) {
			continue
		}
		list.Spec = list.Spec.DeepCopy()
		u.lists[list.Name] = list
		for key := range list.Spec.Entries {
			row := u.row(list.Name, key)
			row.Listed = true
			row.Kept = list.Kind == v1alpha1.KindAllowlist && slices.ContainsFunc(pattern.Covering(list.Spec.Match, pattern.Example(list.Spec.Match, key)),
				func(wider string) bool { return list.Spec.Keep[wider] })
		}
	}
	return u
}

func (u *usage) row(mirror, key string) *report.EntryUse {
	if u.entries[entry{mirror, key}] == nil {
		u.entries[entry{mirror, key}] = &report.EntryUse{Mirror: mirror, Key: key, Users: []report.Object{}}
	}
	return u.entries[entry{mirror, key}]
}

// take counts the probes' findings, and returns the result without them.
func (u *usage) take(result report.Result) report.Result {
	result.Findings = slices.DeleteFunc(result.Findings, func(finding report.Finding) bool {
		mirror, isProbe := explain.UsedKey(finding)
		if !isProbe {
			return false
		}
		key, counts := u.entryFor(mirror, finding.Subject)
		if !counts {
			return true
		}
		row := u.row(mirror, key)
		if len(row.Users) == 0 || row.Users[len(row.Users)-1] != result.Object {
			row.Users = append(row.Users, result.Object)
		}
		if finding.Subject != key {
			row.Covers = append(row.Covers, finding.Subject)
		}
		return true
	})
	return result
}

// entryFor returns the entry that decides a key, or else the key itself. A key that a Denylist lacks doesn't count,
// since that is true of nearly every key.
func (u *usage) entryFor(mirror, key string) (name string, counts bool) {
	list, known := u.lists[mirror]
	if !known {
		return key, true
	}
	if entry, found := pattern.Deciding(list.Spec.Match, list.Spec.Entries, key); found {
		return entry, true
	}
	return key, list.Kind == v1alpha1.KindAllowlist
}

// add counts the users that another slice found.
func (u *usage) add(rows []report.EntryUse) {
	for _, other := range rows {
		row := u.row(other.Mirror, other.Key)
		row.Listed, row.Kept = row.Listed || other.Listed, row.Kept || other.Kept
		row.Users, row.Covers = append(row.Users, other.Users...), append(row.Covers, other.Covers...)
		slices.SortFunc(row.Users, compareObjects)
		row.Users = slices.CompactFunc(row.Users, func(a, b report.Object) bool { return identify(a) == identify(b) })
	}
}

func (u *usage) rows() (rows []report.EntryUse) {
	for _, row := range slices.SortedFunc(maps.Values(u.entries), func(a, b *report.EntryUse) int {
		return cmp.Or(cmp.Compare(a.Mirror, b.Mirror), len(b.Users)-len(a.Users), cmp.Compare(a.Key, b.Key))
	}) {
		slices.Sort(row.Covers)
		row.Covers = slices.Compact(row.Covers)
		rows = append(rows, *row)
	}
	return rows
}
