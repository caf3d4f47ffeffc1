package explain

import (
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// This file lets a caller see the keys that pass, of which the API server says nothing.

// A probe's name starts with one of these prefixes. A real policy's name can't, since it may not contain a colon.
const keysPrefix, usagePrefix = "keys:", "usage:"

// ReportedKey tells whether a finding only reports a key, which is then its Subject, and returns the lookup's policy.
func ReportedKey(finding report.Finding) (policyName string, isKey bool) {
	return strings.CutPrefix(finding.Policy, keysPrefix)
}

// UsedKey tells whether a finding only reports that an object uses a key, which is then its Subject, and returns the key's mirror.
func UsedKey(finding report.Finding) (mirror string, isUse bool) {
	return strings.CutPrefix(finding.Policy, usagePrefix)
}

// KeyProbes returns a probe for each lookup among the policies. A probe is a copy of a lookup that judges nothing,
// and reports each of a request's keys as a finding that ReportedKey reads.
func KeyProbes(compilers *policy.Compilers, policies []*policy.Policy) (probes []*policy.Policy) {
	for _, p := range policies {
		rendered := lookup.Read(p.Definition)
		if rendered == nil {
			continue
		}
		d, lookedUp := rendered.KeysProbe(keysPrefix + p.Definition.Name)
		probe := policy.New(compilers, d, oneForEachList(p.Bindings))
		probe.Explain = func(failure policy.Failure) []report.Finding { return reportKeys(failure, lookedUp) }
		probes = append(probes, probe)
	}
	return probes
}

// oneForEachList leaves out the bindings that select a further part of a list. A probe reads no list, and would only run
// again under them.
func oneForEachList(bindings []*binding) []*binding {
	return slices.DeleteFunc(slices.Clone(bindings), func(bound *binding) bool {
		shard, _ := packed.RefOfBinding(bound)
		return shard.Index > 0 || mainBinding(bound, bindings) != bound
	})
}

func reportKeys(failure policy.Failure, lookedUp string) (findings []report.Finding) {
	add := func(key string, use report.KeyUse) {
		finding := failure.Findings[0]
		finding.Severity, finding.Subject, finding.KeyUse = report.SeverityInfo, key, use
		findings = append(findings, finding)
	}
	all, allErr := failure.Strings(lookup.AllKeys)
	judged, judgedErr := failure.Strings(lookedUp)
	switch {
	case allErr != nil || judgedErr != nil:
		add("", report.KeysUnreadable)
		return findings
	case len(all) == 0:
		add("", report.NoKeys)
	}
	for _, key := range all {
		if slices.Contains(judged, key) {
			add(key, report.KeyLookedUp)
		} else {
			add(key, report.KeySkipped)
		}
	}
	return findings
}

// UsageProbes returns a probe for each list that a lookup among the policies is bound to. A probe's findings are the keys
// that an object uses. It also returns the mirrors whose lookups could all be probed: only for those do the probes find
// every object that uses a key.
func UsageProbes(compilers *policy.Compilers, policies []*policy.Policy) (probes []*policy.Policy, mirrors []string) {
	unprobed := map[string]bool{}
	for _, p := range policies {
		if !lookup.Is(p.Definition) {
			continue
		}
		rendered := lookup.Read(p.Definition)
		for _, bound := range oneForEachList(p.Bindings) {
			switch name := lint.MirrorOf(p.Definition, bound); {
			case name == "":
			case rendered == nil:
				unprobed[name] = true
			default:
				probe := policy.New(compilers, rendered.UsageProbe(usagePrefix+name), []*binding{bound})
				probe.Explain = usedKeys
				probes = append(probes, probe)
				mirrors = append(mirrors, name)
			}
		}
	}
	return probes, slices.DeleteFunc(mirrors, func(name string) bool { return unprobed[name] })
}

func usedKeys(failure policy.Failure) (findings []report.Finding) {
	keys, _ := failure.Strings(lookup.AllKeys) // The lookup itself reports an object whose keys can't be read.
	for _, key := range keys {
		finding := failure.Findings[0]
		finding.Subject, finding.Message = key, "uses this key"
		findings = append(findings, finding)
	}
	return findings
}
