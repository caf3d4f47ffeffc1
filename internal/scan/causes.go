package scan

import (
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
)

// causeFailed is the cause of a lookup that gave no answer, as when its list is missing or an expression failed,
// and of one that was edited, whose causes can't be told.
const causeFailed = "failed"

// nameCauses gives each finding of a rendered lookup its cause, so that an alert can tell a withdrawn key from a freeze.
func (s *scanner) nameCauses() {
	rendered := map[string]*lookup.Policy{}
	for _, p := range s.evaluator.Policies() {
		if lookup.Is(p.Definition) {
			rendered[p.Definition.Name] = lookup.Read(p.Definition)
		}
	}
	for _, result := range s.report.Results {
		for i, finding := range result.Findings {
			switch l, isLookup := rendered[finding.Policy]; {
			case !isLookup || finding.Stage != report.StagePolicy:
			case l == nil || finding.Validation == nil || finding.Errored:
				result.Findings[i].Cause = causeFailed
			default:
				result.Findings[i].Cause = string(l.Cause(finding.Validation))
			}
		}
	}
}

// recordMasked records where today's refusals may hide what a what-if does. A list that refuses whatever it is asked would
// make any change seem harmless.
func (s *scanner) recordMasked() {
	readsList := map[string]bool{}
	for _, p := range s.evaluator.Policies() {
		readsList[p.Definition.Name] = mayReadLease(p)
	}
	for _, result := range s.report.Anyway {
		for _, finding := range result.Findings {
			gap := report.Gap{Grade: report.NotChecked, About: report.AboutPolicy, What: "what the change does under " + finding.Policy}
			cause, lacksKey := lookup.Cause(finding.Cause), finding.Subject == "" || finding.HidesKeys
			switch {
			case !readsList[finding.Policy] || finding.Stage != report.StagePolicy:
			case cause == lookup.Unconfirmed, cause == lookup.Mismatched, lacksKey && (s.hasFrozenList || finding.Validation == nil):
				gap.Reason = "its list is frozen, missing or of another match even without the change; give a current one with --mirror"
				s.report.Record(gap)
			case lacksKey:
				gap.Grade, gap.Reason = report.LeftOut, "it refuses some workloads anyway without naming a key, and may refuse them for one more"
				s.report.Record(gap)
			}
		}
	}
}
