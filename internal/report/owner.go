package report

import (
	"maps"
	"slices"
)

// Owners returns, sorted, the owners of all scanned objects and findings. It includes "" if some have no owner.
func (r *Report) Owners() []string {
	owners := slices.Collect(maps.Keys(r.ObjectsByOwner))
	for _, result := range slices.Concat(r.Results, r.Anyway, r.Lifted, r.Fixed) {
		owners = append(owners, result.Owner)
	}
	for gap := range r.gaps {
		if gap.Owner != "" || gap.About == AboutUnit && gap.Grade == NotChecked {
			owners = append(owners, gap.Owner)
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// ShareOf returns one owner's part of a report. It names nothing of the others, and has that owner's own totals.
func (r *Report) ShareOf(owner string) *Report {
	own := func(results []Result, owner string) (kept []Result) {
		for _, result := range results {
			if result.Owner == owner {
				kept = append(kept, result)
			}
		}
		return kept
	}
	share := &Report{
		Command: r.Command, Basis: r.Basis, Notices: r.Notices, Compared: r.Compared,
		OwnersUnknown: r.OwnersUnknown, Objects: r.ObjectsByOwner[owner], ObjectsByOwner: map[string]int{owner: r.ObjectsByOwner[owner]},
		Results: own(r.Results, owner), Fixed: own(r.Fixed, owner), Aside: Aside{Anyway: own(r.Anyway, owner), Lifted: own(r.Lifted, owner)},
	}
	share.Basis.Owner, share.Clean = &owner, cleanOfOwner(r.Clean, owner)
	for _, c := range r.Clusters {
		c.Basis.Owner, c.Objects, c.ObjectsByOwner = &owner, c.ObjectsByOwner[owner], map[string]int{owner: c.ObjectsByOwner[owner]}
		share.Clusters = append(share.Clusters, c)
	}
	hasOwnGap := share.takeGaps(r, owner)
	if r.OwnersUnknown != "" { // The findings without an owner may be this owner's.
		share.Record(Gap{Grade: NotChecked, About: AboutOwner, What: "the owners of some findings", Reason: r.OwnersUnknown})
	}
	share.Record(Gap{Grade: LeftOut, About: AboutOwner, What: "other owners' workloads", Reason: "this is one owner's share"})
	unowned := len(slices.DeleteFunc(own(r.Results, ""), func(result Result) bool { return len(result.Findings) == 0 }))
	if owner != "" && unowned > 0 {
		share.Record(Gap{Grade: LeftOut, About: AboutOwner, What: Count(unowned, "workload") + " with findings and no owner", Reason: "they are in the share _unowned"})
	}
	if r.Comparison != nil {
		share.Record(comparisonDropped)
	}
	if len(r.Usage) > 0 {
		share.Record(Gap{Grade: LeftOut, About: AboutStep, What: "the use of each entry", Reason: "it would name other owners' workloads"})
	}
	if share.Objects+len(share.Results)+len(share.Fixed) == 0 && !hasOwnGap {
		share.Record(Gap{Grade: NotChecked, About: AboutOwner, What: "owner " + owner, Reason: "no object that was scanned has that owner; check the name and --owner-label"})
	}
	return share
}

// takeGaps records in a share the gaps that may be its owner's, and reports whether one is known to be.
func (r *Report) takeGaps(whole *Report, owner string) (hasOwn bool) {
	others := false
	for gap := range whole.gaps {
		switch {
		case gap.Owner == owner && owner != "":
			hasOwn = true
		case gap.Owner != "":
			others = others || gap.Grade == NotChecked
			continue
		case gap.Namespace != "" || gap.TargetNamespace != "":
			if gap.About == AboutUnit && owner == "" { // Nobody else would learn its name.
				hasOwn = true
				break
			}
			if gap.About == AboutUnit { // The reason may quote the unit's files.
				gap.Reason = "they are named in the share _unowned"
			}
			gap.What, gap.Namespace, gap.TargetNamespace = "some objects, perhaps of other owners", "", ""
		}
		r.Record(gap)
	}
	for _, result := range whole.Results {
		switch {
		case result.Owner == owner:
		case result.Owner != "":
			others = others || result.Kind == ""
		case result.Kind == "" || result.Verdict == Error:
			r.Record(Gap{Grade: NotChecked, About: AboutOwner, What: "some units or objects without an owner", Reason: "they are broken or undecided, and are named in the share _unowned"})
		}
	}
	if others {
		r.Record(Gap{Grade: LeftOut, About: AboutUnit, What: "other owners' units", Reason: "some weren't checked, and a unit may deploy to any namespace"})
	}
	return hasOwn
}
