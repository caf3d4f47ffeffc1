package scan

import (
	"context"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file tells which team owns a workload. Reports call the team its owner. In this package that word means
// the object that an owner reference names.

// teams remembers the owner label of each object that may own others, and how many objects each stands for.
type teams struct {
	label   string
	labels  map[kinds.Identity]string
	ofPods  map[groupKey]consensus
	objects map[groupKey]int
	// clusterWide holds the cluster-wide objects that own others. Another slice may be the one that lists them.
	clusterWide map[kinds.Identity]report.Object
}

// consensus is the team that several objects name. Where they differ there is none, so that no team gets another's findings.
type consensus struct {
	team  string
	split bool
}

func (c *consensus) add(team string) {
	switch {
	case team == "" || c.split:
	case c.team == "" || c.team == team:
		c.team = team
	default:
		*c = consensus{split: true}
	}
}

// withTeam gives a result that has no owner label that of its namespace.
func (s *scanner) withTeam(ctx context.Context, result report.Result) report.Result {
	if result.Owner == "" {
		var unknown string
		result.Owner, unknown = s.evaluator.OwnerOfNamespace(ctx, result.Namespace, s.options.OwnerLabel)
		if unknown != "" {
			s.report.OwnersUnknown = unknown
		}
	}
	return result
}

// countByTeam divides the objects among the teams, as their findings are divided.
func (s *scanner) countByTeam(ctx context.Context) map[string]int {
	if s.options.OwnerLabel != "" {
		for _, owner := range s.owners.teams.clusterWide {
			s.owners.top(ctx, owner) // Walking up records the label of each owner.
		}
	}
	ofResult := map[kinds.Identity]string{}
	for _, result := range s.report.Results {
		if result.Namespace != "" { // A slice holds only part of a cluster-wide result.
			ofResult[identify(result.Object)] = result.Owner
		}
	}
	counts, ofNamespace := map[string]int{}, map[string]string{}
	for key, objects := range s.owners.teams.objects {
		top := s.owners.knownTop(key.holder)
		team, known := ofResult[top]
		if !known {
			team = s.owners.teamOf(key)
		}
		if _, asked := ofNamespace[top.Namespace]; team == "" && !asked {
			ofNamespace[top.Namespace], _ = s.evaluator.OwnerOfNamespace(ctx, top.Namespace, s.options.OwnerLabel)
		}
		if team == "" {
			team = ofNamespace[top.Namespace]
		}
		counts[team] += objects
	}
	return counts
}

// lineage returns an object and, as far as they are known without a request to the cluster, its owners.
func (o *owners) lineage(id kinds.Identity) (lineage []kinds.Identity) {
	for seen := map[kinds.Identity]bool{}; !seen[id]; { // Anyone can write a cycle of references.
		seen[id], lineage = true, append(lineage, id)
		if parent := o.parents[id]; parent != nil {
			id = identify(*parent)
		}
	}
	return lineage
}

func (o *owners) knownTop(id kinds.Identity) kinds.Identity {
	lineage := o.lineage(id)
	return lineage[len(lineage)-1]
}

// teamOf returns the topmost owner label in a holder's lineage, or else that of its Pods.
func (o *owners) teamOf(key groupKey) string {
	team := o.teams.ofPods[key].team
	for _, each := range o.lineage(key.holder) {
		if label := o.teams.labels[each]; label != "" {
			team = label
		}
	}
	return team
}
