package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// StateFleet is the Basis.State of a report of several clusters.
const StateFleet = "fleet"

// Cluster is what a fleet's report keeps of one cluster's, beside its results and gaps.
type Cluster struct {
	// Basis has only the name if the cluster couldn't be scanned.
	Basis          Basis          `json:"basis"`
	Objects        int            `json:"objects"`
	ObjectsByOwner map[string]int `json:"objectsByOwner,omitempty"`
	Notices        []string       `json:"notices,omitempty"`
}

// Scanned is false for a cluster that couldn't be reached.
func (c Cluster) Scanned() bool { return c.Basis.State != "" }

// Unreached returns the report of a cluster that couldn't be scanned.
func Unreached(name string, cause error) *Report {
	r := &Report{Command: "scan", Basis: Basis{Cluster: name}}
	r.Record(Gap{Grade: NotChecked, About: AboutCluster, What: "cluster " + name, Reason: cause.Error()})
	return r
}

// Fleet joins the scans of different clusters.
type Fleet struct {
	scans []*Report
}

// Add takes the scan of one cluster or of several, or says why it doesn't belong with the others.
func (f *Fleet) Add(r *Report) error {
	if r.Command != "scan" {
		return fmt.Errorf("it is a report of %s, and only scans can be joined", r.Command)
	}
	if !r.Basis.Slice.IsWhole() {
		return errors.New("the report is damaged: it is a shard's, and lacks its part")
	}
	scans := r.byCluster()
	if len(scans) == 0 || countResults(scans) != len(r.Results) {
		return errors.New("the report is damaged: its list of clusters is incomplete")
	}
	for _, scan := range scans {
		if scan.Basis.Cluster == "" {
			return errors.New("it is neither a shard's report nor one that names its cluster; scan again with --cluster-name")
		}
		for _, earlier := range f.scans {
			if err := scan.fitsWith(earlier.Basis); err != nil {
				return err
			}
		}
		f.scans = append(f.scans, scan)
	}
	return nil
}

func countResults(scans []*Report) (results int) {
	for _, scan := range scans {
		results += len(scan.Results)
	}
	return results
}

// fitsWith refuses a second scan of one cluster, and a scan of another scope, since the fleet's report states one
// scope for all its clusters.
func (r *Report) fitsWith(other Basis) error {
	switch own := r.Basis; {
	case own.Cluster == other.Cluster:
		return fmt.Errorf("the cluster %s is given twice; if these are two clusters, name them apart with --cluster-name", own.Cluster)
	case own.ClusterUID != "" && own.ClusterUID == other.ClusterUID:
		return fmt.Errorf("%s and %s are one cluster: their namespace kube-system has the same UID", other.Cluster, own.Cluster)
	case own.State != "" && other.State != "" && own.question() != other.question():
		return fmt.Errorf("%s and %s were scanned with different -n, --half, --owner or what-if flags", other.Cluster, own.Cluster)
	default:
		return nil
	}
}

// question returns what the scans of one fleet must have in common.
func (b Basis) question() [4]string {
	question := [4]string{b.Namespace, b.Half, b.WhatIf}
	if b.Owner != nil {
		question[3] = "=" + *b.Owner
	}
	return question
}

// Report returns the report of all the clusters. It modifies the reports that were added, which must not be used again.
func (f *Fleet) Report() *Report {
	slices.SortFunc(f.scans, func(a, b *Report) int { return cmp.Compare(a.Basis.Cluster, b.Basis.Cluster) })
	fleet := &Report{Command: "scan", Basis: Basis{State: StateFleet}, Results: make([]Result, 0, countResults(f.scans)), ObjectsByOwner: map[string]int{}}
	var versions, policies []string
	var times []time.Time
	for _, scan := range f.scans {
		basis := scan.Basis
		fleet.add(scan)
		if basis.State != "" {
			versions, policies, times = append(versions, basis.KubernetesVersion), append(policies, basis.PolicyNames...), append(times, basis.Time)
			fleet.Basis.Namespace, fleet.Basis.Half, fleet.Basis.WhatIf, fleet.Basis.Owner = basis.Namespace, basis.Half, basis.WhatIf, basis.Owner
		}
	}
	fleet.Basis.KubernetesVersion = strings.Join(slices.Compact(slices.Sorted(slices.Values(versions))), ", ")
	fleet.Basis.PolicyNames = slices.Compact(slices.Sorted(slices.Values(policies)))
	fleet.Basis.Policies = len(fleet.Basis.PolicyNames)
	if len(times) > 0 {
		fleet.Basis.Time = slices.MinFunc(times, time.Time.Compare)
		if apart := slices.MaxFunc(times, time.Time.Compare).Sub(fleet.Basis.Time); apart > 24*time.Hour {
			fleet.Notices = append(fleet.Notices, fmt.Sprintf("the clusters were scanned up to %s apart; one of the reports may be left from an earlier run", apart))
		}
	}
	fleet.noteUnevenPolicies()
	return fleet
}

func (r *Report) add(scan *Report) {
	name := scan.Basis.Cluster
	r.Clusters = append(r.Clusters, Cluster{scan.Basis, scan.Objects, scan.ObjectsByOwner, scan.Notices})
	r.Objects, r.OwnersUnknown = r.Objects+scan.Objects, cmp.Or(r.OwnersUnknown, scan.OwnersUnknown)
	for owner, objects := range scan.ObjectsByOwner {
		r.ObjectsByOwner[owner] += objects
	}
	for _, result := range scan.Results {
		for i := range result.Findings {
			result.Findings[i].Baseline = "" // It compares with that scan's baseline, not with this report's.
		}
		result.Cluster, result.RefusedBefore = name, false
		r.Results = append(r.Results, result)
	}
	r.Anyway, r.Lifted = append(r.Anyway, moved(scan.Anyway, "", name)...), append(r.Lifted, moved(scan.Lifted, "", name)...)
	r.Clean = append(r.Clean, movedClean(scan.Clean, "", name)...)
	if scan.Comparison != nil {
		r.Record(comparisonDropped)
	}
	for _, use := range scan.Usage {
		use.Cluster = name
		r.Usage = append(r.Usage, use)
	}
	for gap := range scan.gaps {
		gap.Cluster = name
		r.Record(gap)
	}
	for _, notice := range scan.Notices {
		if !slices.Contains(r.Notices, notice) {
			r.Notices = append(r.Notices, notice)
		}
	}
}

// moved returns the results that name one cluster, with another name in its place.
func moved(results []Result, from, to string) (found []Result) {
	for _, result := range results {
		if result.Cluster == from {
			result.Cluster = to
			found = append(found, result)
		}
	}
	return found
}

// noteUnevenPolicies records a gap for each cluster that lacks a policy which ran in another. Without that, the cluster
// would seem to comply with the policy.
func (r *Report) noteUnevenPolicies() {
	for _, c := range r.Clusters {
		for _, name := range r.Basis.PolicyNames {
			if c.Scanned() && !slices.Contains(c.Basis.PolicyNames, name) {
				r.Record(Gap{Grade: LeftOut, About: AboutPolicy, What: name, Cluster: c.Basis.Cluster, Reason: "it ran in other clusters, and not in this one"})
			}
		}
	}
}

// byCluster splits a fleet's report into one for each cluster. They share their findings with this one.
func (r *Report) byCluster() (scans []*Report) {
	if r.Basis.State != StateFleet {
		return []*Report{r}
	}
	named := map[string]*Report{}
	for _, c := range r.Clusters {
		scan := &Report{Command: r.Command, Basis: c.Basis, Objects: c.Objects, ObjectsByOwner: c.ObjectsByOwner, Notices: c.Notices, OwnersUnknown: r.OwnersUnknown}
		scan.Aside = Aside{Anyway: moved(r.Anyway, c.Basis.Cluster, ""), Lifted: moved(r.Lifted, c.Basis.Cluster, "")}
		scan.Clean = movedClean(r.Clean, c.Basis.Cluster, "")
		named[c.Basis.Cluster], scans = scan, append(scans, scan)
	}
	for _, result := range r.Results {
		if scan := named[result.Cluster]; scan != nil {
			result.Cluster = ""
			scan.Results = append(scan.Results, result)
		}
	}
	for _, use := range r.Usage {
		if scan := named[use.Cluster]; scan != nil {
			use.Cluster = ""
			scan.Usage = append(scan.Usage, use)
		}
	}
	for gap := range maps.Keys(r.gaps) {
		own := named[gap.Cluster]
		gap.Cluster = ""
		for _, scan := range scans {
			if own == nil || own == scan {
				scan.Record(gap)
			}
		}
	}
	return scans
}
