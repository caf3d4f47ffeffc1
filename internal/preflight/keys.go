package preflight

import (
	"context"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// This file lets a caller see the keys that pass, of which the API server says nothing.

// OtherPolicies is the gap of a run that passed over some policies for Options.Keys.
var OtherPolicies = report.Gap{
	Grade: report.LeftOut, About: report.AboutPolicy, What: "other policies", Reason: "they come from no rule and read no list; check --cluster runs them too",
}

func isAboutLists(d *definition) bool {
	_, takesList := lint.TakesList(d)
	return takesList || lint.TakesConfigMap(d) || d.Labels[v1alpha1.RuleLabel] != ""
}

// KeyUse says what a request does with one of a lookup's keys.
type KeyUse string

// The values of KeyUse.
const (
	KeyLookedUp KeyUse = "looked up"
	// KeySkipped is a key that the object already has, in an update that doesn't look it up again.
	KeySkipped KeyUse = "not looked up"
	// NoKeys stands in for the keys of an object that has none, and KeysUnreadable for those of an expression that failed.
	NoKeys         KeyUse = "no keys"
	KeysUnreadable KeyUse = "unreadable"
)

// ReportedKey tells whether a finding only reports a key, which is then its Subject, and returns the lookup's policy.
func ReportedKey(finding report.Finding) (lookup string, use KeyUse, isKey bool) {
	lookup, isKey = strings.CutPrefix(finding.Policy, rule.KeysPrefix)
	return lookup, KeyUse(finding.Message), isKey
}

// keyProbes returns, for each lookup, a policy whose findings are a request's keys.
func (b *builder) keyProbes() (probes []*policy.Policy) {
	for _, p := range b.inForce {
		if !b.Keys || !rule.IsLookup(p.Definition) {
			continue
		}
		// A probe reads no list, so the first shard's binding stands for them all.
		bindings := slices.DeleteFunc(slices.Clone(p.Bindings), func(bound *binding) bool {
			shard, _ := packed.RefOfBinding(bound)
			return shard.Index > 0
		})
		d, lookedUp := rule.KeysProbe(p.Definition)
		probe := policy.New(b.compilers, d, bindings)
		probe.Explain = func(failure policy.Failure) []report.Finding { return reportKeys(failure, lookedUp) }
		probes = append(probes, probe)
	}
	return probes
}

func reportKeys(failure policy.Failure, lookedUp string) (findings []report.Finding) {
	add := func(key string, use KeyUse) {
		finding := failure.Findings[0]
		finding.Severity, finding.Subject, finding.Message = report.SeverityInfo, key, string(use)
		findings = append(findings, finding)
	}
	all, allErr := failure.Strings(rule.AllKeys)
	judged, judgedErr := failure.Strings(lookedUp)
	switch {
	case allErr != nil || judgedErr != nil:
		add("", KeysUnreadable)
		return findings
	case len(all) == 0:
		add("", NoKeys)
	}
	for _, key := range all {
		if slices.Contains(judged, key) {
			add(key, KeyLookedUp)
		} else {
			add(key, KeySkipped)
		}
	}
	return findings
}

// ReadList returns the list at a place, or nil if it isn't published.
func (e *Evaluator) ReadList(ctx context.Context, place Place) (*List, error) {
	if !place.IsPlain() {
		return place.readPacked(ctx, e.Cache())
	}
	found, _, err := place.read(ctx, e.Cache())
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return place.readWhole(ctx, e.Cache(), found)
}
