package scan

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// group holds the findings of an object and of those it owns, each fault once.
type group struct {
	object report.Object
	// team is the object's own owner label. below gathers the labels of what it owns, which count if it has none.
	team     string
	below    consensus
	findings []report.SharedFinding
}

func (g *group) merge(finding report.SharedFinding) {
	index := slices.IndexFunc(g.findings, func(f report.SharedFinding) bool { return f.Same(finding.Finding) })
	if index < 0 {
		finding.Objects = maps.Collect(maps.All(finding.Objects))
		g.findings = append(g.findings, finding)
		return
	}
	earlier := &g.findings[index]
	for kind, count := range finding.Objects {
		earlier.Objects[kind] += count
	}
	if finding.OnHolder && !earlier.OnHolder {
		earlier.Message, earlier.OnHolder = finding.Message, true
	}
}

// rollUp returns one result per top-level owner, sorted. The order of the shares doesn't affect it.
func rollUp(shares []report.Share) (results []report.Result) {
	slices.SortFunc(shares, func(a, b report.Share) int {
		return cmp.Or(compareObjects(a.Holder, b.Holder), cmp.Compare(a.Namespace, b.Namespace))
	})
	dropRepeats(shares)
	tops := map[kinds.Identity]*group{}
	for _, share := range shares {
		if len(share.Findings) == 0 {
			continue
		}
		id := identify(share.Top)
		if tops[id] == nil {
			tops[id] = &group{object: share.Top}
		}
		isTop := id == identify(share.Holder)
		tops[id].below.add(share.Owner)
		if isTop && share.Namespace == share.Top.Namespace {
			tops[id].team = share.Owner
		}
		for _, finding := range share.Findings {
			finding.OnHolder = finding.OnHolder && isTop
			tops[id].merge(finding)
		}
	}
	for _, g := range tops {
		results = append(results, g.result())
	}
	sortResults(results)
	return results
}

func (g *group) result() report.Result {
	result := report.Result{Object: g.object, Owner: cmp.Or(g.team, g.below.team)}
	for _, finding := range g.findings {
		countNextPodOnce(finding.Objects)
		result.Findings = append(result.Findings, finding.Finding)
	}
	slices.SortFunc(result.Findings, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Binding, b.Binding),
			cmp.Compare(ptr.Deref(a.Validation, -1), ptr.Deref(b.Validation, -1)), cmp.Compare(a.Message, b.Message))
	})
	return result
}

func sortResults(results []report.Result) {
	slices.SortFunc(results, func(a, b report.Result) int { return compareObjects(a.Object, b.Object) })
}

func compareObjects(a, b report.Object) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.APIVersion, b.APIVersion))
}
