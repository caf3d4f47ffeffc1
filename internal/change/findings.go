package change

import (
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// keepNewFindings leaves in the report only the objects that the change alters or gives a new finding, with verdicts
// that count only what is new.
func (c *comparison) keepNewFindings(e edits) {
	r, inBaseline := c.after.report, fingerprints(c.Own.Baseline)
	r.Results = nil
	for _, is := range c.after.objects {
		result, was := is.result, c.after.earlier[is]
		result.Findings = nil
		var fresh []report.Finding
		for _, finding := range is.result.Findings {
			isOld := was != nil && c.isOld(finding, was, is, e.altered[is])
			isOld = isOld || !e.altered[is] && finding.Severity != report.SeverityError && !finding.HidesKeys && inBaseline[report.Fingerprint(result, finding)]
			switch {
			case !isOld:
				finding.Baseline = report.New
				fresh = append(fresh, finding)
			case finding.Severity == report.SeverityError:
				r.Record(report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: is.String(), Reason: oldGap})
				continue
			default:
				finding.Baseline = report.Unchanged
			}
			if isOld && counts(finding) {
				r.Change.OldFindings++
			}
			if finding.Waiver != nil { // As against a baseline, it is neither new nor unchanged.
				finding.Baseline = ""
			}
			result.Findings = append(result.Findings, finding)
		}
		if result.Verdict != report.Skip {
			result.Verdict = report.VerdictOf(fresh)
		}
		if result.Verdict == report.Admit && slices.ContainsFunc(result.Findings, counts) { // It must not pass for a sound object.
			result.Verdict = report.Warn
		}
		if e.altered[is] || len(fresh) > 0 {
			r.Results = append(r.Results, result)
		}
	}
}

// counts reports whether a finding bears on a verdict.
func counts(finding report.Finding) bool {
	return finding.Severity != report.SeverityInfo && finding.Severity != report.SeverityAudit
}

// isOld reports whether the base has a finding too. On an altered object the same fingerprint is not enough: the check
// must have run to its end, and the change must have left alone what the check found fault with.
func (c *comparison) isOld(finding report.Finding, was, is *object, altered bool) bool {
	earlier := was.alike(finding)
	switch {
	case !altered || !counts(finding) || finding.Stage == report.StageReference || finding.Stage == report.StageClaim && finding.Severity != report.SeverityError:
		return len(earlier) > 0
	case finding.Severity == report.SeverityError || finding.HidesKeys || c.after.isUnfinished(is):
		return false
	case finding.Stage == report.StagePolicy:
		return finding.Evidence != "" && slices.ContainsFunc(earlier, func(old report.Finding) bool { return old.Evidence == finding.Evidence })
	case finding.Path == "":
		return len(earlier) > 0 && !differIn(was, is, func(path []string) bool { return !isRoutine(path) })
	default:
		return len(earlier) > 0 && !differIn(was, is, func(path []string) bool {
			return expr.Path(path).IsWithin(finding.Path) || expr.IsWithin(finding.Path, expr.Path(path).Field())
		})
	}
}

// isRoutine reports whether a field is one that every rollout changes. A finding that names no field, as those of Pod
// Security don't, may be about any other.
func isRoutine(path []string) bool {
	return len(path) > 0 && (path[0] == "metadata" || slices.Contains([]string{"image", "replicas"}, path[len(path)-1]))
}

// differIn reports whether two versions of an object differ at a path that matters.
func differIn(was, is *object, matters func(path []string) bool) bool {
	var before, after any
	if was.Decode(&before) != nil || is.Decode(&after) != nil {
		return true
	}
	return slices.ContainsFunc(deploy.Differences(before, after), matters)
}

// fixed returns the base's findings that the change mends. One that it only excuses, or that can't be looked for now,
// is not among them.
func (c *comparison) fixed() (results []report.Result) {
	removed := map[*object]bool{}
	for _, was := range c.removed() {
		removed[was] = true
	}
	for _, was := range c.before.objects {
		remains := func(in *run, finding report.Finding) bool {
			is := in.later[was]
			if is == nil {
				return !removed[was]
			}
			return is.has(finding) || in.isUnfinished(is) || is.result.Verdict == report.Error || is.result.Verdict == report.Skip
		}
		result := was.result
		result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(finding report.Finding) bool {
			return !counts(finding) || remains(c.after, finding) || c.control != nil && remains(c.control, finding)
		})
		for i, finding := range result.Findings {
			result.Findings[i].ID, result.Findings[i].Generic = report.Fingerprint(result, finding), ""
		}
		if len(result.Findings) > 0 {
			results = append(results, result)
		}
	}
	return results
}

// fingerprints returns those of a baseline's refusals and warnings. The baseline may be nil.
func fingerprints(baseline *report.Report) map[string]bool {
	held := map[string]bool{}
	if baseline == nil {
		return held
	}
	for _, result := range baseline.Results {
		for _, finding := range result.Findings {
			if counts(finding) {
				held[report.Fingerprint(result, finding)] = true
			}
		}
	}
	return held
}
