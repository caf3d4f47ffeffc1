package report

import (
	"cmp"
	"slices"
)

// CleanGroup names workloads that a scan judged and found nothing on. It lets a reader tell them from a name that is
// misspelt or wasn't scanned. They are grouped, since a large cluster has tens of thousands.
type CleanGroup struct {
	// Cluster is set in the report of a fleet.
	Cluster   string   `json:"cluster,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Group     string   `json:"group,omitempty"`
	Kind      string   `json:"kind"`
	Owner     string   `json:"owner,omitempty"`
	Names     []string `json:"names"`
}

// CompareCleanGroups orders groups by all but their names.
func CompareCleanGroups(a, b CleanGroup) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Group, b.Group), cmp.Compare(a.Owner, b.Owner))
}

func cleanOfOwner(groups []CleanGroup, owner string) []CleanGroup {
	return slices.DeleteFunc(slices.Clone(groups), func(group CleanGroup) bool { return group.Owner != owner })
}

// movedClean returns the groups that name one cluster, with another name in its place.
func movedClean(groups []CleanGroup, from, to string) (found []CleanGroup) {
	for _, group := range groups {
		if group.Cluster == from {
			group.Cluster = to
			found = append(found, group)
		}
	}
	return found
}
