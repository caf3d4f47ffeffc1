package publish

import (
	"maps"
	"slices"
	"strings"
	"time"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file tells which published results a scan replaces.

// Origin is where a scan's policies came from.
type Origin string

// The values of Origin.
const (
	// Installed is a scan of all the cluster's policies. So it also knows which policies are gone.
	Installed Origin = "installed"
	// Files is a scan of policies that were given to it.
	Files Origin = "files"
)

const (
	originProperty = "origin"
	// stageProperty is on a result that no one policy gave. Such a result is named after its stage, lint check or plugin,
	// and a policy may have the same name.
	stageProperty = "stage"
	// standsForProperty is on a result from Files that no one policy gave, such as that an object has no verdict. It names
	// the policies of that scan which haven't run again since.
	standsForProperty = "standsFor"

	// Nothing in the cluster shows that a policy has left a job's files, or that the job is gone. So such results end
	// unless a scan renews them.
	filesLast, filesRenewedAfter = 14 * 24 * time.Hour, 24 * time.Hour
)

// scan is what decides, of a run, which results it replaces.
type scan struct {
	origin   Origin
	policies sets.Set[string]
	time     time.Time
	// unlisted are the kinds that it left out.
	unlisted sets.Set[string]
	// found are the IDs of its findings.
	found sets.Set[string]
}

func newScan(r *report.Report, origin Origin) scan {
	s := scan{origin: origin, policies: sets.New[string](), time: r.Basis.Time, unlisted: sets.New[string](), found: sets.New[string]()}
	for _, result := range r.Results {
		for _, finding := range result.Findings {
			s.found.Insert(report.Fingerprint(result, finding))
		}
	}
	for _, gap := range r.Coverage().LeftOut {
		if gap.Kind != "" {
			s.unlisted.Insert(gap.Kind)
		}
	}
	for _, name := range r.Basis.PolicyNames {
		s.policies.Insert(packed.PlainPolicyName(name))
	}
	return s
}

// sign marks the scan's results as its own, and returns them.
func (s scan) sign(results []openreports.ReportResult) []openreports.ReportResult {
	all := strings.Join(sets.List(s.policies), ",")
	for _, result := range results {
		result.Properties[originProperty] = string(s.origin)
		if s.origin == Files && !s.ranPolicyOf(result) {
			result.Properties[standsForProperty] = all
		}
	}
	return results
}

// leaves returns copies of the published results that the scan doesn't replace.
func (s scan) leaves(published []openreports.ReportResult) (kept []openreports.ReportResult) {
	for _, result := range published {
		standsFor, hasNoPolicy := result.Properties[standsForProperty]
		pending := slices.DeleteFunc(strings.Split(standsFor, ","), func(name string) bool { return name == "" || s.policies.Has(name) })
		if s.replaces(result) || hasNoPolicy && len(pending) == 0 {
			continue
		}
		result.Properties = maps.Collect(maps.All(result.Properties))
		if hasNoPolicy {
			result.Properties[standsForProperty] = strings.Join(pending, ",")
		}
		kept = append(kept, result)
	}
	return kept
}

func (s scan) ranPolicyOf(result openreports.ReportResult) bool {
	return s.policies.Has(result.Policy) && result.Properties[stageProperty] == ""
}

func (s scan) replaces(result openreports.ReportResult) bool {
	if s.ranPolicyOf(result) {
		// A finding on a kind that couldn't be listed may still be there. One that its running Pods show again is replaced.
		return len(result.Subjects) == 0 || !s.unlisted.Has(result.Subjects[0].Kind) || s.found.Has(result.Properties["id"])
	}
	switch originOf(result) {
	case Files:
		return ageOf(result, s.time) > filesLast
	case Installed:
		return s.origin == Installed
	default: // It is from an earlier release. Unless it names a validation, nothing tells whose it is.
		return s.origin == Installed || result.Rule == result.Policy
	}
}

func needsRenewing(result openreports.ReportResult, now time.Time) bool {
	return originOf(result) == Files && ageOf(result, now) > filesRenewedAfter
}

func originOf(result openreports.ReportResult) Origin {
	return Origin(result.Properties[originProperty])
}

func ageOf(result openreports.ReportResult, now time.Time) time.Duration {
	return now.Sub(time.Unix(result.Timestamp.Seconds, 0))
}

// policiesOf returns the policies whose validations gave the results.
func policiesOf(results []openreports.ReportResult) (names []string) {
	for _, result := range results {
		if result.Rule != result.Policy {
			names = append(names, result.Policy)
		}
	}
	return names
}
