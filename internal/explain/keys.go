package explain

import (
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// This file lets a caller see the keys that pass, of which the API server says nothing.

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

// KeyProbes returns a probe for each lookup among the policies. A probe is a copy of a lookup that judges nothing,
// and reports each of a request's keys as a finding that ReportedKey reads.
func KeyProbes(compilers *policy.Compilers, policies []*policy.Policy) (probes []*policy.Policy) {
	for _, p := range policies {
		if !rule.IsLookup(p.Definition) {
			continue
		}
		// A probe reads no list, so the first shard's binding stands for them all.
		bindings := slices.DeleteFunc(slices.Clone(p.Bindings), func(bound *binding) bool {
			shard, _ := packed.RefOfBinding(bound)
			return shard.Index > 0
		})
		d, lookedUp := rule.KeysProbe(p.Definition)
		probe := policy.New(compilers, d, bindings)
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

// UsageProbes returns a probe for each list that a lookup among the policies is bound to, and the names of those
// lists' mirrors. A probe's findings are the keys that an object uses.
func UsageProbes(compilers *policy.Compilers, policies []*policy.Policy) (probes []*policy.Policy, mirrors []string) {
	for _, p := range policies {
		if !rule.IsLookup(p.Definition) {
			continue
		}
		for _, bound := range p.Bindings {
			name := lint.MirrorOf(p.Definition, bound)
			shard, _ := packed.RefOfBinding(bound)
			// A probe reads no list, so the first shard's binding stands for them all.
			if name == "" || shard.Index > 0 {
				continue
			}
			probe := policy.New(compilers, rule.UsageProbe(p.Definition, name), []*binding{bound})
			probe.Explain = usedKeys
			probes = append(probes, probe)
			mirrors = append(mirrors, name)
		}
	}
	return probes, mirrors
}

func usedKeys(failure policy.Failure) (findings []report.Finding) {
	keys, _ := failure.Strings(rule.AllKeys) // The lookup itself reports an object whose keys can't be read.
	for _, key := range keys {
		finding := failure.Findings[0]
		finding.Subject, finding.Message = key, "uses this key"
		findings = append(findings, finding)
	}
	return findings
}
