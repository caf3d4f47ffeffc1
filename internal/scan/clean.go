package scan

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
)

// cleanWorkloads names each workload that was judged in full, and has no finding with the what-if or without it. Where
// the top-level owner is known only from references, it names the topmost object that was listed.
func (s *scanner) cleanWorkloads(ctx context.Context) []report.CleanGroup {
	if mayLackPods(s.report) {
		return nil
	}
	found := withFindings(s.report)
	if s.without != nil {
		for key := range s.without.owners.groups { // Only that scanner may have asked for the owners above these.
			found[s.owners.knownTop(key.holder)] = true
		}
	}
	for holder := range s.owners.partlyJudged {
		found[s.owners.knownTop(holder)] = true
	}
	teams := map[kinds.Identity]consensus{}
	for key := range s.owners.teams.objects {
		lineage := s.owners.lineage(key.holder)
		// What lies below a cluster-wide owner may be in several slices, of which none can speak for the rest.
		belowClusterWide := lineage[len(lineage)-1].Namespace == "" && (len(lineage) > 1 || key.namespace != "")
		if belowClusterWide || slices.ContainsFunc(lineage, func(id kinds.Identity) bool { return found[id] }) {
			continue
		}
		for _, id := range slices.Backward(lineage) {
			if s.owners.stored[id] {
				team := teams[id]
				team.add(s.owners.teamOf(key))
				teams[id] = team
				break
			}
		}
	}
	type place struct {
		kind            schema.GroupKind
		namespace, team string
	}
	names, ofNamespace := map[place][]string{}, map[string]string{}
	for id, team := range teams {
		if _, asked := ofNamespace[id.Namespace]; team.team == "" && !asked {
			ofNamespace[id.Namespace], _ = s.evaluator.OwnerOfNamespace(ctx, id.Namespace, s.options.OwnerLabel)
		}
		at := place{id.Kind, id.Namespace, cmp.Or(team.team, ofNamespace[id.Namespace])}
		names[at] = append(names[at], id.Name)
	}
	var groups []report.CleanGroup
	for at, names := range names {
		slices.Sort(names)
		groups = append(groups, report.CleanGroup{Namespace: at.namespace, Group: at.kind.Group, Kind: at.kind.Kind, Owner: at.team, Names: names})
	}
	slices.SortFunc(groups, report.CompareCleanGroups)
	return groups
}

// mayLackPods reports whether Pods, or a kind that makes them, couldn't be listed. Any workload may own such an object.
func mayLackPods(r *report.Report) bool {
	return slices.ContainsFunc(r.Coverage().NotChecked, func(gap report.Gap) bool {
		return gap.Kind == kinds.Pods.Kind || slices.ContainsFunc(workload.Kinds, func(kind workload.Kind) bool { return kind.Kind == gap.Kind })
	})
}

// stillClean returns the groups of merged slices without the workloads on which another slice has a finding.
func stillClean(merged *report.Report) (groups []report.CleanGroup) {
	if mayLackPods(merged) {
		return nil
	}
	found := withFindings(merged)
	for _, group := range merged.Clean {
		group.Names = slices.DeleteFunc(slices.Clone(group.Names), func(name string) bool {
			return found[kinds.Identity{Kind: schema.GroupKind{Group: group.Group, Kind: group.Kind}, Namespace: group.Namespace, Name: name}]
		})
		if len(group.Names) > 0 {
			groups = append(groups, group)
		}
	}
	slices.SortFunc(groups, report.CompareCleanGroups)
	return groups
}

func withFindings(r *report.Report) map[kinds.Identity]bool {
	found := map[kinds.Identity]bool{}
	for _, results := range [][]report.Result{r.Results, r.Anyway, r.Lifted} {
		for i := range results {
			found[identify(results[i].Object)] = true
		}
	}
	return found
}
