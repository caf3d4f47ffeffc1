package ownerfiles

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

// scope is where a run looked for owners.
type scope struct {
	Command   string      `json:"command"`
	Clusters  []cluster   `json:"clusters,omitempty"`
	Namespace string      `json:"namespace,omitempty"`
	Slice     slice.Slice `json:"shard,omitzero"`
	Paths     []string    `json:"paths,omitempty"`
}

type cluster struct {
	Name string `json:"name,omitempty"`
	UID  string `json:"uid,omitempty"`
}

func scopeOf(r *report.Report, paths []string) scope {
	s := scope{Command: r.Command, Namespace: r.Basis.Namespace, Slice: r.Basis.Slice}
	if r.Command != "scan" { // The arguments of merge are reports, which say for themselves what they cover.
		for _, path := range paths {
			s.Paths = append(s.Paths, filepath.ToSlash(filepath.Clean(path)))
		}
	}
	for _, c := range r.Clusters {
		s.Clusters = append(s.Clusters, cluster{c.Basis.Cluster, c.Basis.ClusterUID})
	}
	if len(r.Clusters) == 0 {
		s.Clusters = []cluster{{r.Basis.Cluster, r.Basis.ClusterUID}}
	}
	return s
}

// covers reports whether a run looked everywhere that an earlier one did.
func (s scope) covers(earlier scope) bool {
	lacksCluster := func(c cluster) bool { return !slices.ContainsFunc(s.Clusters, c.is) }
	lacksPath := func(path string) bool {
		return !slices.ContainsFunc(s.Paths, func(own string) bool {
			return own == path || strings.HasPrefix(path, own+"/") || own == "." && filepath.IsLocal(path)
		})
	}
	if len(earlier.Paths) == 0 && len(s.Paths) > 0 { // That run took its paths from the configuration, or read stdin.
		return false
	}
	return s.Command == earlier.Command && cmp.Or(s.Namespace, earlier.Namespace) == earlier.Namespace && (s.Slice.IsWhole() || s.Slice == earlier.Slice) &&
		!slices.ContainsFunc(earlier.Clusters, lacksCluster) && !slices.ContainsFunc(earlier.Paths, lacksPath)
}

func (c cluster) is(other cluster) bool {
	if c.UID != "" && other.UID != "" {
		return c.UID == other.UID
	}
	return c.Name == other.Name
}
