package report

import "slices"

// Impact is what a refusal means for something that already runs.
type Impact string

// The values of Impact.
const (
	// ImpactRollout means that the object itself would be refused if it were created or rolled out again.
	ImpactRollout Impact = "rollout"
	// ImpactPods means that its controller's Pods would be refused now. That is the urgent one.
	ImpactPods Impact = "pods"
	// ImpactRunning means that no request would be refused, but that its Pods have a key which isn't allowed, or that it
	// shares a unique key.
	ImpactRunning Impact = "running"
)

// Describe returns the impact in words.
func (i Impact) Describe() string {
	return map[Impact]string{
		ImpactRollout: "its next rollout would be refused", ImpactPods: "its Pods couldn't be replaced now",
		ImpactRunning: "it runs with a key that isn't allowed",
	}[i]
}

// Rank orders the impacts, the least grave first.
func (i Impact) Rank() int {
	return slices.Index([]Impact{"", ImpactRunning, ImpactRollout, ImpactPods}, i)
}

func graver(a, b Impact) Impact {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}

// FuturePod takes the place of a kind in a finding's Objects, for a Pod that a workload would create from its template.
const FuturePod = "future Pod"

// Concluded returns a scan's result with the verdict and the impacts that its findings add up to. It sets those of the
// findings in place.
func (r Result) Concluded() Result {
	r.Verdict, r.Impact = VerdictOf(r.Findings), ""
	for i, finding := range r.Findings {
		r.Findings[i].Impact = r.impactOf(finding)
		if finding.Severity == SeverityDeny || r.Verdict == Warn {
			r.Impact = graver(r.Impact, r.Findings[i].Impact)
		}
	}
	return r
}

func (r Result) impactOf(f Finding) Impact {
	switch {
	case f.Severity != SeverityDeny && f.Severity != SeverityWarn, f.Stage == StageLint:
		return ""
	case f.Running || f.Stage == StageClaim:
		return ImpactRunning
	case r.Kind != "Pod" && f.Objects["Pod"]+f.Objects[FuturePod] > 0:
		return ImpactPods
	default:
		return ImpactRollout
	}
}

// Novelty says whether the baseline holds a finding.
type Novelty string

// The values of Novelty. Findings that are gone are in Report.Fixed.
const (
	New       Novelty = "new"
	Unchanged Novelty = "unchanged"
)

// EntryUse says who uses one entry of an inventory.
type EntryUse struct {
	// Cluster is set in the report of a fleet.
	Cluster string `json:"cluster,omitempty"`
	Mirror  string `json:"mirror"`
	Key     string `json:"key"`
	// Listed is false for a key that is in use and not in the Allowlist.
	Listed bool `json:"listed"`
	// Kept says that the entry stays allowed during a freeze.
	Kept bool `json:"kept,omitempty"`
	// Covers are the keys in use that the entry decides, as their users write them, where that isn't Key itself.
	Covers []string `json:"covers,omitempty"`
	// Users are top-level owners. An entry with none can be withdrawn unnoticed.
	Users []Object `json:"users"`
}
