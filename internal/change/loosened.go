package change

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/report"
)

// loosened returns what the change newly leaves out or excuses: first what it says in so many words, which counts even
// if nothing makes use of it yet, and then what the control run shows.
func (c *comparison) loosened() []report.Loosening {
	all := []report.Loosening{}
	if c.EarlierErr != nil {
		all = append(all, report.Loosening{
			What:   "the rules and settings",
			Reason: "those of the base can't be used, so what the change excuses can't be told: " + c.Base.Shown(c.EarlierErr.Error()),
		})
	}
	if c.Earlier != nil {
		all = slices.Concat(all, c.newOmissions(), c.newWaivers(), c.lostGaps())
	}
	all = append(all, c.weakenedPolicies()...)
	if c.control != nil {
		all = append(all, c.lostVerdicts()...)
	}
	seen := map[report.Loosening]bool{}
	return slices.DeleteFunc(all, func(l report.Loosening) bool {
		isRepeat := seen[l]
		seen[l] = true
		return isRepeat
	})
}

func (c *comparison) newOmissions() (found []report.Loosening) {
	for _, setting := range c.Own.Omitted {
		if !slices.Contains(c.Earlier.Omitted, setting) {
			found = append(found, report.Loosening{What: setting, Reason: "the setting is new"})
		}
	}
	held, added := fingerprints(c.Earlier.Baseline), 0
	for id := range fingerprints(c.Own.Baseline) {
		if !held[id] {
			added++
		}
	}
	if added > 0 {
		found = append(found, report.Loosening{What: "the baseline", Reason: "it holds " + report.Count(added, "new finding")})
	}
	return found
}

func (c *comparison) newWaivers() (found []report.Loosening) {
	type granted struct {
		target string
		v1alpha1.Waiver
	}
	grant := func(spec v1alpha1.WaiversSpec, w v1alpha1.Waiver) granted {
		w.Owner, w.Reason = "", "" // These excuse nothing.
		return granted{cmp.Or(spec.Rule, spec.Policy), w}
	}
	old := map[granted]bool{}
	for _, file := range c.before.evaluator.Waivers().Files() {
		for _, w := range file.Spec.Entries {
			old[grant(file.Spec, w)] = true
		}
	}
	for _, file := range c.after.evaluator.Waivers().Files() {
		for _, w := range file.Spec.Entries {
			if g := grant(file.Spec, w); !old[g] {
				what := report.Object{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}
				found = append(found, report.Loosening{What: what.String(), File: file.Document.File, Reason: fmt.Sprintf("it has a new waiver from %s, until %s", g.target, w.Until)})
			}
		}
	}
	return found
}

// lostGaps returns what is not checked under the base's settings, and no longer fails the run under the new ones.
func (c *comparison) lostGaps() (found []report.Loosening) {
	remaining := c.unchecked(c.after)
	for _, gap := range c.control.report.Coverage().BeyondResults() {
		if remaining[c.subjectOf(gap)] == nil {
			found = append(found, report.Loosening{What: c.Base.Shown(gap.What), Reason: "under the base's settings it is not checked: " + c.Base.Shown(gap.Reason)})
		}
	}
	return found
}

// lostVerdicts returns the refusals that only the base's rules and settings give, and the objects that only they judge.
func (c *comparison) lostVerdicts() (found []report.Loosening) {
	_, later := pair(c.control.objects, c.after.objects)
	for _, strict := range c.control.objects {
		add := func(reason string) {
			found = append(found, report.Loosening{What: strict.String(), File: strict.result.File, Reason: reason})
		}
		own, had := later[strict], len(found)
		for _, finding := range strict.result.Findings {
			switch {
			case own != nil && own.has(finding):
			case finding.Severity == report.SeverityDeny:
				add("the base's rules and settings refuse it: " + finding.Message)
			case finding.Severity == report.SeverityError:
				add("the base's rules and settings leave it undecided: " + finding.Message)
			}
		}
		if len(found) == had && strict.result.Verdict != report.Skip && (own == nil || own.result.Verdict == report.Skip) {
			add("it is no longer checked")
		}
	}
	return found
}
