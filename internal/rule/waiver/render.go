package waiver

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Render renders one of the set's rules with its waivers.
func (s *Set) Render(r *rule.Rule, options rule.Options) ([]rule.Bound, error) {
	if err := r.CheckScope(options); err != nil {
		return nil, err
	}
	t := s.targets[targetName{rule: r.Metadata.Name}]
	if t == nil || len(t.files) == 0 {
		return r.Render(options), nil
	}
	options.Waivers = map[string]excuse.Table{}
	for _, l := range r.Lookups {
		table, err := t.table(l.PolicyName(), l.Match)
		if err != nil {
			return nil, err
		}
		options.Waivers[l.PolicyName()] = table
	}
	rendered := r.Render(options)
	for _, bound := range rendered {
		if err := t.writeInto(bound.Policy); err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

// WriteInto writes a plain policy's waivers into it, replacing any that it already holds. A policy that no Waivers file
// names stays as it is. A rendered lookup can't be rewritten, so it is an error if its waivers differ from the files'.
func (s *Set) WriteInto(p *policy) error {
	t := s.targetOf(p)
	if t == nil || len(t.files) == 0 {
		return nil
	}
	if !lookup.Is(p) {
		return t.writeInto(p)
	}
	table, err := t.table(p.Name, lookup.MatchOf(p))
	if err != nil || table.IsIn(p) {
		return err
	}
	return t.inFile(p.Name, fmt.Errorf("it is a rendered lookup that holds other waivers, and gets them only as it is rendered; "+
		"give its rule in its place, and write rule: %s here", p.Labels[v1alpha1.RuleLabel]))
}

// writeInto adds the target's waivers to one of its policies. It skips a lookup, which gets its waivers as it is rendered,
// and a no-bypass policy, which can't be waived.
func (t *target) writeInto(p *policy) error {
	if lookup.Is(p) || rule.IsNoBypass(p) {
		return nil
	}
	table, err := t.table(p.Name, v1alpha1.MatchExact)
	if err != nil {
		return err
	}
	return t.inFile(p.Name, table.WriteInto(p))
}

// table returns the waivers of one of the target's policies.
func (t *target) table(policyName string, match v1alpha1.Match) (excuse.Table, error) {
	var all []excuse.Excuse
	count := 0
	checks := t.checksIn(policyName)
	for _, w := range t.entries() {
		if own := rows(w, checks, match); len(own) > 0 {
			all = append(all, own...)
			count++
		}
	}
	var creators []string
	for _, kind := range slices.Sorted(maps.Keys(t.creators)) {
		creators = append(creators, kind+"="+t.creators[kind])
	}
	table, err := excuse.NewTable(all, count, creators)
	return table, t.inFile(policyName, err)
}

// RowsOf returns the waivers that the set's files give a policy, with their reasons.
func (s *Set) RowsOf(p *policy) (all []excuse.Excuse) {
	t := s.targetOf(p)
	if t == nil {
		return nil
	}
	checks, match := t.checksIn(p.Name), lookup.MatchOf(p)
	for _, w := range t.entries() {
		all = append(all, rows(w, checks, match)...)
	}
	return all
}

// inFile makes an error about a policy's waivers point at the target's first Waivers file.
func (t *target) inFile(policyName string, err error) error {
	if err == nil {
		return nil
	}
	return t.files[0].Document.FieldErrorf("spec", "the policy %s: %w", policyName, err)
}

// rows returns what a waiver adds to the table of a policy that has those checks.
func rows(w v1alpha1.Waiver, checks []check, match v1alpha1.Match) []excuse.Excuse {
	i := slices.IndexFunc(checks, func(c check) bool { return c.isWaivedBy(w) })
	if i < 0 {
		return nil
	}
	row := Excuse(w)
	if w.Check != "" && checks[i].validation != wholeLookup {
		row.Validation = new(checks[i].validation)
	} else if _, cause, isLimited := strings.Cut(w.Check, "/"); isLimited {
		index, _ := strconv.Atoi(cause) // isWaivedBy has read it.
		row.Validation = &index
	}
	// The policy compares a row with a key as it is written, and with the patterns that cover the key.
	if entry, err := pattern.Normalize(match, w.Key); w.Key != "" && err == nil && entry != w.Key {
		normal := row
		normal.Key = entry
		return []excuse.Excuse{row, normal}
	}
	return []excuse.Excuse{row}
}
