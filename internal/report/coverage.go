package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Grade says whether a gap in a run's coverage makes the run fail.
type Grade string

// The values of Grade.
const (
	// NotChecked is what the user asked for, and the run couldn't do. It makes the exit code 2.
	NotChecked Grade = "notChecked"
	// LeftOut is what the user chose to leave out, or what lies outside the command's job.
	LeftOut Grade = "leftOut"
)

// About is the sort of thing that a gap names.
type About string

// The values of About.
const (
	AboutFile       About = "file"
	AboutKind       About = "kind"
	AboutNamespace  About = "namespace"
	AboutSlice      About = "shard"
	AboutPolicy     About = "policy"
	AboutValidation About = "validation"
	AboutWebhook    About = "webhook"
	// AboutUnit is a chart, an overlay or a deployer whose objects weren't rendered.
	AboutUnit About = "unit"
	// AboutState is something that a verdict would have read, such as a stored object or a namespace's labels.
	AboutState About = "state"
	// AboutStep is a step of the checking that an object didn't get.
	AboutStep About = "step"
	// AboutCluster is a cluster of a fleet that couldn't be scanned.
	AboutCluster About = "cluster"
	// AboutOwner is the owners of workloads: those that a report leaves out, or that couldn't be told.
	AboutOwner About = "owner"
	// AboutResult is an object whose result has the verdict Error.
	AboutResult About = "result"
)

// Gap is one thing that a run didn't judge, and why.
type Gap struct {
	Grade  Grade  `json:"-"`
	About  About  `json:"about,omitempty"`
	What   string `json:"what"`
	Reason string `json:"reason"`
	// Cluster is set in the report of a fleet, on a gap of one cluster.
	Cluster string `json:"cluster,omitempty"`
	// Namespace is set if What names an object of one namespace. An owner's share hides such a name, since the
	// object may be another owner's.
	Namespace string `json:"namespace,omitempty"`
	// On a gap of a unit, Namespace and Owner are those of its deployer, and TargetNamespace is where that puts the
	// unit's objects, if it says.
	Owner           string `json:"owner,omitempty"`
	TargetNamespace string `json:"targetNamespace,omitempty"`
	// Kind is set on a gap about a kind, and Check on one about a validation.
	Kind  string `json:"kind,omitempty"`
	Check Check  `json:"check,omitzero"`
	// Stage is set if the gap may hide findings of that stage on any object. A baseline's findings of that stage
	// then don't count as fixed.
	Stage Stage `json:"stage,omitempty"`
}

// Coverage is a run's account of what it didn't judge. The exit code, baselines, plans, merging and
// publishing read it, and nothing else says what was covered.
type Coverage struct {
	NotChecked []Gap `json:"notChecked"`
	LeftOut    []Gap `json:"leftOut"`
}

// Record adds gaps to the account. Recording one twice changes nothing.
func (r *Report) Record(gaps ...Gap) {
	for _, gap := range gaps {
		if r.gaps == nil {
			r.gaps = map[Gap]bool{}
		}
		r.gaps[gap] = true
	}
}

// Revise replaces each recorded gap.
func (r *Report) Revise(revised func(Gap) Gap) {
	recorded := r.gaps
	r.gaps = nil
	for gap := range recorded {
		r.Record(revised(gap))
	}
}

// Has reports whether a gap was recorded.
func (r *Report) Has(gap Gap) bool { return r.gaps[gap] }

// Coverage returns, sorted, the gaps that were recorded and one for each undecided result.
func (r *Report) Coverage() Coverage {
	coverage := Coverage{NotChecked: []Gap{}, LeftOut: []Gap{}}
	for _, gap := range slices.SortedFunc(maps.Keys(r.gaps), compareGaps) {
		if gap.Grade == LeftOut {
			coverage.LeftOut = append(coverage.LeftOut, gap)
		} else {
			coverage.NotChecked = append(coverage.NotChecked, gap)
		}
	}
	for _, result := range r.Results {
		if result.Verdict != Error {
			continue
		}
		gap := Gap{Grade: NotChecked, About: AboutResult, What: result.name(), Cluster: result.Cluster, Reason: "no verdict could be reached"}
		gap.Namespace, gap.Owner = result.Namespace, result.Owner
		if i := slices.IndexFunc(result.Findings, func(f Finding) bool { return f.Severity == SeverityError }); i >= 0 {
			gap.Reason = result.Findings[i].Message
		}
		coverage.NotChecked = append(coverage.NotChecked, gap)
	}
	return coverage
}

func compareGaps(a, b Gap) int {
	return cmp.Or(cmp.Compare(a.About, b.About), cmp.Compare(a.What, b.What), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Cluster, b.Cluster),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.TargetNamespace, b.TargetNamespace), cmp.Compare(a.Owner, b.Owner))
}

// BeyondResults returns what wasn't checked, without the objects that have a result with the verdict Error.
func (c Coverage) BeyondResults() []Gap {
	return slices.DeleteFunc(slices.Clone(c.NotChecked), func(gap Gap) bool { return gap.About == AboutResult })
}

// Stopped returns the gap of an object that was refused before all of its checks could run. That does no harm
// while the refusal fails the run. If a baseline excuses the refusal, Compare makes the gap NotChecked.
func Stopped(result Result) Gap {
	return Gap{
		Grade: LeftOut, About: AboutStep, What: result.name(), Reason: "an early error kept its other checks from running",
		Namespace: result.Namespace, TargetNamespace: result.TargetNamespace, Owner: result.Owner,
	}
}

// NoLookup says why nothing is known of what a workload runs.
const NoLookup = "the keys that it runs with can't be looked up: the list is frozen or of another match, or an expression failed"

// RunningUnknown returns the gap of a refused workload whose running keys couldn't be looked up. As with Stopped,
// it fails the run only if a baseline excuses the refusal.
func RunningUnknown(result Result) Gap {
	return Gap{Grade: LeftOut, About: AboutStep, What: "what runs for " + result.Object.String(), Namespace: result.Namespace, Cluster: result.Cluster, Reason: NoLookup}
}

func (r Result) name() string {
	switch {
	case r.Unit != "":
		unit := r.Unit
		r.Unit = ""
		return r.name() + " in " + unit
	case r.File == "":
		return r.String()
	case r.Kind == "":
		return fmt.Sprintf("%s:%d", r.File, r.Line)
	default:
		return fmt.Sprintf("%s (%s:%d)", r.String(), r.File, r.Line)
	}
}

// OtherHalf returns the gap of a validation that belongs to the half which wasn't asked for.
func OtherHalf(check Check) Gap {
	return Gap{Grade: LeftOut, About: AboutValidation, What: check.String(), Reason: "it is in the other half", Check: check}
}

func (c Coverage) skippedFiles() (files []string) {
	for _, gap := range c.LeftOut {
		if gap.About == AboutFile {
			files = append(files, gap.What)
		}
	}
	return files
}

func (c Coverage) otherHalf() (checks []Check) {
	for _, gap := range c.LeftOut {
		if gap.About == AboutValidation {
			checks = append(checks, gap.Check)
		}
	}
	return checks
}
