package mirror

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// without returns the entries that aren't dropped. It copies only if one is, since lists are long and shared.
func without(entries v1alpha1.Entries, drop func(key string, attributes runtime.RawExtension) bool) v1alpha1.Entries {
	for key, attributes := range entries {
		if drop(key, attributes) {
			rest := maps.Clone(entries)
			maps.DeleteFunc(rest, drop)
			return rest
		}
	}
	return entries
}

// Listed returns the entries that an inventory gave, without the placeholders of withheld ones.
func Listed(entries v1alpha1.Entries) v1alpha1.Entries {
	return without(entries, func(_ string, attributes runtime.RawExtension) bool { return pattern.IsWithheld(attributes) })
}

// unexpired returns the entries that haven't ended.
func unexpired(entries v1alpha1.Entries, now time.Time) v1alpha1.Entries {
	return without(entries, func(_ string, attributes runtime.RawExtension) bool {
		end, ends := pattern.Expiry(attributes)
		return ends && !now.Before(end)
	})
}

// nextExpiry returns when the first of the entries ends, or zero if none does.
func nextExpiry(entries v1alpha1.Entries) (next time.Time) {
	for _, attributes := range entries {
		if end, ends := pattern.Expiry(attributes); ends && (next.IsZero() || end.Before(next)) {
			next = end
		}
	}
	return next
}

func isExact(match v1alpha1.Match) bool { return match.OrDefault() == v1alpha1.MatchExact }

// storedMatch leaves the default out, so that the objects of a mirror that sets no match stay as they were.
func storedMatch(match v1alpha1.Match) v1alpha1.Match {
	if isExact(match) {
		return ""
	}
	return match
}

// overlapping returns the entries that could decide a key which one of the patterns covers.
func overlapping(match v1alpha1.Match, entries v1alpha1.Entries, patterns []string) v1alpha1.Entries {
	found := v1alpha1.Entries{}
	if isExact(match) {
		for _, key := range patterns {
			if attributes, listed := entries[key]; listed {
				found[key] = attributes
			}
		}
		return found
	}
	for key, attributes := range entries {
		if slices.ContainsFunc(patterns, func(p string) bool { return pattern.Overlap(match, p, key) }) {
			found[key] = attributes
		}
	}
	return found
}

// overlapsListed reports whether an Allowlist's entries could admit a key that a pattern covers.
func overlapsListed(match v1alpha1.Match, entries v1alpha1.Entries, p string) bool {
	attributes, listed := entries[p]
	if isExact(match) || listed && !pattern.IsWithheld(attributes) {
		return listed
	}
	for key, attributes := range entries {
		if pattern.Overlap(match, p, key) && !pattern.IsWithheld(attributes) {
			return true
		}
	}
	return false
}

// isWithin reports whether other has every key of entries, with attributes that agree. Most polls change little,
// and this spares them a copy of a long list.
func isWithin(entries, other v1alpha1.Entries, agree func(attributes, others runtime.RawExtension) bool) bool {
	for key, attributes := range entries {
		if others, listed := other[key]; !listed || !agree(attributes, others) {
			return false
		}
	}
	return entries != nil
}

// intersect returns an Allowlist's entries whose keys other lists too, with their attributes as they are.
// A pattern that is taken out is withheld, so that no wider entry takes over its keys.
func intersect(match v1alpha1.Match, entries, other v1alpha1.Entries) v1alpha1.Entries {
	if isWithin(entries, other, func(_, others runtime.RawExtension) bool { return !pattern.IsWithheld(others) }) {
		return entries
	}
	common := make(v1alpha1.Entries, len(entries))
	for key, attributes := range entries {
		if others, listed := other[key]; listed && !pattern.IsWithheld(others) {
			common[key] = attributes
		} else if !isExact(match) {
			common[key] = pattern.Withheld()
		}
	}
	return common
}

// union returns the entries of two Denylists. Of a key in both, the one that ends later counts, and else the first.
func union(entries, other v1alpha1.Entries) v1alpha1.Entries {
	if entries != nil && (Same(entries, other) || isWithin(other, entries, func(a, first runtime.RawExtension) bool { return !pattern.Outlasts(a, first) })) {
		return entries
	}
	all := make(v1alpha1.Entries, len(entries))
	maps.Copy(all, entries)
	for key, attributes := range other {
		if first, listed := all[key]; !listed || pattern.Outlasts(attributes, first) {
			all[key] = attributes
		}
	}
	return all
}

// strictest returns entries that refuse every key which either list refuses. Attributes come from the first.
func strictest(kind v1alpha1.ListKind, match v1alpha1.Match, entries, other v1alpha1.Entries) v1alpha1.Entries {
	if kind == v1alpha1.KindDenylist || Same(entries, other) {
		return union(entries, other)
	}
	both := maps.Clone(intersect(match, other, entries))
	maps.Copy(both, intersect(match, entries, other))
	return both
}

// applyWithdrawals returns what is left of an Allowlist's entries after a newer answer that isn't
// confirmed. A change of attributes may take an approval away, so it applies. No expiry is postponed.
func applyWithdrawals(match v1alpha1.Match, entries, answer v1alpha1.Entries) v1alpha1.Entries {
	if isWithin(entries, answer, func(old, attributes runtime.RawExtension) bool { return bytes.Equal(old.Raw, attributes.Raw) }) {
		return entries
	}
	remaining := intersect(match, entries, answer)
	if Same(remaining, entries) {
		remaining = maps.Clone(entries)
	}
	for key, old := range remaining {
		switch attributes := answer[key]; {
		case pattern.IsWithheld(old):
		case pattern.Outlasts(attributes, old):
			remaining[key] = withEndOf(old, attributes)
		case pattern.Outlasts(old, attributes) && !isExact(match):
			remaining[key] = pattern.Withheld() // At the earlier end, a wider entry would take over.
		default:
			remaining[key] = attributes
		}
	}
	return remaining
}

// withEndOf returns attributes with the expiry time of another entry.
func withEndOf(other, attributes runtime.RawExtension) runtime.RawExtension {
	var fields map[string]json.RawMessage
	if json.Unmarshal(attributes.Raw, &fields) != nil || fields == nil {
		return other
	}
	end, _ := pattern.Expiry(other)
	fields[v1alpha1.ExpiresAttribute], _ = json.Marshal(end) // It was read from JSON, as the fields were.
	text, _ := json.Marshal(fields)
	return runtime.RawExtension{Raw: text}
}
