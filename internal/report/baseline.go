package report

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/internal/list/packed"
)

// Identify gives every finding its ID. It is the last step before a report is compared or written.
func (r *Report) Identify() {
	for _, result := range slices.Concat(r.Results, r.Anyway, r.Lifted) {
		for i := range result.Findings {
			result.Findings[i].ID = Fingerprint(result, result.Findings[i])
			result.Findings[i].Generic = ""
		}
	}
}

// Compare marks each finding as new or unchanged, and gathers those that are fixed. A cluster is compared
// only with what the baseline holds of that cluster.
func (r *Report) Compare(baseline *Report) {
	r.Compared = true
	if baseline.Basis.WhatIf != "" && r.Basis.WhatIf == "" {
		r.Notices = append(r.Notices, "the baseline is a what-if, so it excuses nothing in a scan of today")
		baseline = &Report{}
	}
	if r.Basis.State == StateFleet || baseline.Basis.State == StateFleet {
		r.compareByCluster(baseline)
	} else {
		r.compare(r.ofSameCluster(r.Basis, baseline))
	}
	for i, result := range r.Results {
		if !result.hasNewRefusal() {
			r.failIfRunningUnknown(i)
		}
	}
}

// failIfRunningUnknown leaves a result undecided if what it runs couldn't be looked up.
func (r *Report) failIfRunningUnknown(index int) {
	result := &r.Results[index]
	if gap := RunningUnknown(*result); r.gaps[gap] && result.Verdict != Error {
		if result.Namespace != "" { // A merge of slices rolls a cluster-wide owner up anew, and needs the gap again.
			delete(r.gaps, gap)
		}
		finding := Finding{Stage: StagePolicy, Severity: SeverityError, Message: NoLookup}
		if r.Compared {
			finding.Baseline = New
		}
		finding.ID = Fingerprint(*result, finding)
		result.Findings, result.Verdict = append(result.Findings, finding), Error
	}
}

func (r *Report) compareByCluster(baseline *Report) {
	named, byUID := map[string]*Report{}, map[string]*Report{}
	for _, scan := range baseline.byCluster() {
		named[scan.Basis.Cluster], byUID[scan.Basis.ClusterUID] = scan, scan
	}
	delete(byUID, "")
	refusedBefore := map[fault]bool{}
	for _, scan := range r.byCluster() {
		name := scan.Basis.Cluster
		earlier := cmp.Or(byUID[scan.Basis.ClusterUID], named[name])
		if earlier == nil {
			earlier = &Report{}
			r.Notices = append(r.Notices, "the baseline has no cluster named "+strconv.Quote(name)+", so all of its findings are new")
		}
		scan.compare(r.ofSameCluster(scan.Basis, earlier))
		if scan != r {
			for _, result := range scan.Results {
				result.Cluster = name
				refusedBefore[objectOf(result)] = result.RefusedBefore
			}
			for _, result := range scan.Fixed {
				result.Cluster = name
				r.Fixed = append(r.Fixed, result)
			}
		}
	}
	for i, result := range r.Results {
		r.Results[i].RefusedBefore = result.RefusedBefore || refusedBefore[objectOf(result)]
	}
}

// ofSameCluster returns the baseline, or an empty one if it is known to be of another cluster. Equal names don't prove
// that two clusters are the same, since many installers give every cluster the same context name, so UIDs are compared
// too.
func (r *Report) ofSameCluster(own Basis, baseline *Report) *Report {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	switch other := baseline.Basis; {
	case own.ClusterUID != "" && own.ClusterUID == other.ClusterUID: // Machines may know one cluster by different names.
		return baseline
	case differ(own.Cluster, other.Cluster):
		r.Notices = append(r.Notices, "the baseline is of the cluster "+other.Cluster+", so it excuses nothing in "+own.Cluster)
	case differ(own.ClusterUID, other.ClusterUID):
		r.Notices = append(r.Notices, "the baseline excuses nothing in "+cmp.Or(own.Cluster, "this cluster")+
			": the UID of kube-system differs, so it is of another cluster, or from before this one was rebuilt")
	default:
		return baseline
	}
	return &Report{}
}

func (r *Report) compare(baseline *Report) {
	held, excusing := map[string]bool{}, baseline.Results
	if r.Basis.WhatIf != "" && baseline.Basis.WhatIf == "" { // What is refused today is set apart already. The rest is the change's doing.
		excusing = nil
	}
	for _, result := range excusing {
		for _, finding := range result.Findings {
			held[Fingerprint(result, finding)] = true
			if baseline.predatesCoverage {
				held[byWording(result, finding)] = true
			}
		}
	}
	unfinished := map[Object]bool{}
	refused := refusalsIn(excusing)
	for index, result := range r.Results {
		r.Results[index].RefusedBefore = refused.cover(result)
		for i, finding := range result.Findings {
			id := Fingerprint(result, finding)
			result.Findings[i].Baseline = New
			if finding.HidesKeys {
				unfinished[result.Object] = true
			}
			if finding.Waiver != nil { // It is neither new nor fixed.
				result.Findings[i].Baseline = ""
			} else if finding.Severity != SeverityError && !finding.HidesKeys && (held[id] || baseline.predatesCoverage && held[byWording(result, finding)]) {
				result.Findings[i].Baseline = Unchanged
			}
		}
		stopped := Stopped(result)
		if r.gaps[stopped] || r.gaps[RunningUnknown(result)] || result.Verdict == Error || result.Verdict == Skip {
			unfinished[result.Object] = true
		}
		if r.gaps[stopped] && !result.hasNewRefusal() {
			delete(r.gaps, stopped)
			stopped.Grade, stopped.Reason = NotChecked, "the baseline holds its early error, but not the checks which that error kept from running; mend it, or leave the object out"
			r.Record(stopped)
		}
	}
	r.gatherFixed(baseline.Results, unfinished)
}

// byWording identifies a policy's finding by its message, for comparing with a baseline from before reports had a
// coverage. Such a baseline holds only the first of several validations that failed with the same message, so that one
// must excuse them all.
func byWording(result Result, finding Finding) string {
	finding.Validation, finding.Subject = nil, ""
	return Fingerprint(result, finding)
}

// gatherFixed counts a finding as fixed only if this run was in a position to find it again, and has nothing left of its
// fault. What a what-if lifts is still there today.
func (r *Report) gatherFixed(earlier []Result, unfinished map[Object]bool) {
	coverage := r.Coverage()
	if len(coverage.BeyondResults()) > 0 {
		return
	}
	files, kinds, otherHalf := sets.New(coverage.skippedFiles()...), sets.New[string](), coverage.otherHalf()
	stages, brokenUnits, unrendered := sets.New[Stage](), sets.New[string](), false
	policies := sets.New[string]()
	for _, name := range r.Basis.PolicyNames {
		policies.Insert(packed.PlainPolicyName(name))
	}
	for _, gap := range coverage.LeftOut {
		unrendered = unrendered || gap.About == AboutUnit
		if gap.About == AboutKind {
			kinds.Insert(gap.Kind)
		}
		if gap.Stage != "" {
			stages.Insert(gap.Stage)
		}
	}
	// A document that is too broken to have a name may be any of those that its file held.
	for _, result := range r.Results {
		if result.File != "" && result.Name == "" && result.Verdict == Reject {
			files.Insert(result.File)
			brokenUnits.Insert(result.Unit)
		}
	}
	found := faultsOf(slices.Concat(r.Results, r.Anyway, r.Lifted))
	for _, result := range earlier {
		unbuilt := result.Unit != "" && (unrendered || brokenUnits.Has(result.Unit))
		if unbuilt || unfinished[result.Object] || files.Has(result.File) || kinds.Has(result.Kind) || !r.Basis.coversAllOf(result.Object) {
			continue
		}
		result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f Finding) bool {
			policy := packed.PlainPolicyName(f.Policy)
			policyAbsent := (f.Stage == StagePolicy || f.Stage == StageClaim) && !policies.Has(policy)
			return len(found[faultOf(result, f)]) > 0 || f.Waiver != nil || policyAbsent || stages.Has(f.Stage) || slices.ContainsFunc(otherHalf, func(c Check) bool {
				return packed.PlainPolicyName(c.Policy) == policy && f.Validation != nil && c.Validation == *f.Validation
			})
		})
		result.RefusedBefore, result.RefusedAnyway = false, false
		r.Fixed = appendIfFound(r.Fixed, result)
	}
}

// coversAllOf reports whether the scan included an object and everything that it owns. A scan of one slice never does for
// a cluster-scoped object, since what it owns may be in another slice's namespaces.
func (b Basis) coversAllOf(object Object) bool {
	return (b.Namespace == "" || b.Namespace == object.Namespace) && (b.Slice.IsWhole() || object.Namespace != "" && b.Slice.Has(object.Namespace))
}
