package report

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/list/packed"
)

// Aside holds the findings that a what-if doesn't cause. They count neither in its totals nor in its exit code.
type Aside struct {
	// Anyway are those that a scan has with the change and without it.
	Anyway []Result `json:"anyway,omitempty"`
	// Lifted are those that it has only without the change.
	Lifted []Result `json:"lifted,omitempty"`
}

// fault is a finding without what may change while its cause remains. A key that isn't listed is refused by another
// validation once the list is frozen, and is the same fault.
type fault struct {
	kind                           schema.GroupKind
	namespace, name, unit, cluster string
	// file tells apart objects that have no name.
	file string
	// what is a lookup with its key, or else a fingerprint.
	what string
}

func objectOf(r Result) fault {
	id := fault{kind: schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind(), namespace: r.Namespace, name: r.Name, unit: r.Unit, cluster: r.Cluster}
	if r.Name == "" {
		id.file = r.File
	}
	return id
}

func faultOf(r Result, f Finding) fault {
	id := objectOf(r)
	if f.Stage == StagePolicy && f.Subject != "" {
		id.what = packed.PlainPolicyName(f.Policy) + "\x00" + f.Subject
	} else {
		f.Severity, f.Running = "", false
		id.what = Fingerprint(r, f)
	}
	return id
}

func faultsOf(results []Result) map[fault][]Finding {
	faults := map[fault][]Finding{}
	for _, result := range results {
		for _, finding := range result.Findings {
			faults[faultOf(result, finding)] = append(faults[faultOf(result, finding)], finding)
		}
	}
	return faults
}

// causedBy takes the results of one scan with a change and without it. It returns those that the change causes, which
// include all that are undecided.
func causedBy(with, without []Result) (caused []Result) {
	before, after := faultsOf(without), faultsOf(with)
	for _, result := range with {
		caused = appendIfFound(caused, result.only(func(f Finding) bool {
			return f.Severity == SeverityError || isWorse(f, after[faultOf(result, f)], before[faultOf(result, f)])
		}))
	}
	return caused
}

// setAside returns the findings that the change doesn't cause. hidesRunning says that the scan with the change couldn't
// tell what runs.
func setAside(with, without []Result, hidesRunning bool) (aside Aside) {
	after, later := faultsOf(with), map[fault]Result{}
	for _, result := range with {
		later[objectOf(result)] = result
	}
	for _, result := range without {
		result = result.only(func(f Finding) bool { return f.Severity != SeverityError })
		mayRemain := func(f Finding) bool { return f.Running && hidesRunning || later[objectOf(result)].mayHide(f) }
		aside.Anyway = appendIfFound(aside.Anyway, result.only(func(f Finding) bool {
			alike := after[faultOf(result, f)]
			return len(alike) == 0 && mayRemain(f) || slices.ContainsFunc(alike, func(other Finding) bool { return other.Severity == f.Severity })
		}))
		aside.Lifted = appendIfFound(aside.Lifted, result.only(func(f Finding) bool {
			return len(after[faultOf(result, f)]) == 0 && !mayRemain(f) && f.Severity != SeverityInfo
		}))
	}
	return aside
}

// isWorse reports whether a change gives a finding, makes it more urgent, or spreads it to more of a workload's objects.
// with and without are the findings of its fault.
func isWorse(f Finding, with, without []Finding) bool {
	otherSeverity := func(other Finding) bool { return other.Severity != f.Severity }
	with, without = slices.DeleteFunc(slices.Clone(with), otherSeverity), slices.DeleteFunc(slices.Clone(without), otherSeverity)
	if !slices.ContainsFunc(without, func(old Finding) bool { return old.Impact.Rank() >= f.Impact.Rank() }) {
		return true
	}
	for kind := range f.Objects {
		isToCome := strings.Contains(kind, " ") // Such as FuturePod, which is counted only if no other Pod is.
		if !isToCome && countObjects(with, kind) > countObjects(without, kind) {
			return true
		}
	}
	return false
}

func countObjects(findings []Finding, kind string) (count int) {
	for _, finding := range findings {
		count += finding.Objects[kind]
	}
	return count
}

// mayHide reports whether a fault may be there although the result lacks it: it has no verdict, or the same policy
// refuses it before it gets to that check or key.
func (r Result) mayHide(f Finding) bool {
	return r.Verdict == Error || slices.ContainsFunc(r.Findings, func(other Finding) bool {
		return other.Policy == f.Policy && other.Severity == f.Severity && (other.Validation == nil || other.HidesKeys || other.Subject == "" && f.Subject != "")
	})
}

// Contrast leaves in the report what its what-if causes, given the results of the same scan without it.
func (r *Report) Contrast(without []Result, hidesRunning bool) {
	// As with a baseline, setting a refusal aside must not hide that nothing is known of what its workload runs.
	fails := refusalsIn(causedBy(r.Results, without))
	for i, result := range r.Results {
		if _, found := fails[objectOf(result)]; !found {
			r.failIfRunningUnknown(i)
		}
	}
	r.Results, r.Aside = causedBy(r.Results, without), setAside(r.Results, without, hidesRunning)
	refused := refusalsIn(r.Anyway)
	for i, result := range r.Results {
		r.Results[i].RefusedAnyway = refused.cover(result)
	}
}

// only returns the result as it would be with some of its findings.
func (r Result) only(keep func(Finding) bool) Result {
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !keep(f) })
	return r.Concluded()
}

func appendIfFound(results []Result, result Result) []Result {
	if len(result.Findings) == 0 {
		return results
	}
	return append(results, result)
}

// refusals holds, for each refused object, the gravest impact of its refusals.
type refusals map[fault]Impact

func refusalsIn(results []Result) refusals {
	found := refusals{}
	for _, result := range results {
		for _, finding := range result.Findings {
			if finding.Severity == SeverityDeny {
				found[objectOf(result)] = graver(found[objectOf(result)], finding.Impact)
			}
		}
	}
	return found
}

// cover reports whether a rejected result's object is among the refused ones. One that only ran with a key which isn't
// allowed wasn't refused any request.
func (all refusals) cover(result Result) bool {
	impact, found := all[objectOf(result)]
	return found && result.Verdict == Reject && (impact != ImpactRunning || result.Impact == ImpactRunning)
}
