// Package report holds the result of a run: its verdicts, and its account of what it did not judge.
// The formats that it is written in are below it.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vapmirror/vapmirror/internal/util/slice"
)

// Verdict is the answer for one object.
type Verdict string

// The values of Verdict.
const (
	Admit  Verdict = "admit"
	Warn   Verdict = "warn"
	Reject Verdict = "reject"
	Skip   Verdict = "skip"
	Error  Verdict = "error"
)

// Object names an object.
type Object struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// String returns the object as people write it. What has no kind is no object, and its name says it all.
func (o Object) String() string {
	if o.Namespace != "" && o.Kind != "" {
		return o.Kind + " " + o.Namespace + "/" + o.Name
	}
	return strings.TrimSpace(o.Kind + " " + o.Name)
}

// Result is the verdict on one input object, or on one top-level owner with all that it owns.
type Result struct {
	Object
	// GenerateName is set for an object of check that has no name yet.
	GenerateName string `json:"generateName,omitempty"`
	// Cluster is set only in the report of a fleet. The report of one cluster names it in its Basis.
	Cluster string `json:"cluster,omitempty"`
	// Unit names the chart, overlay or deployer that the object was rendered from, under check --render.
	Unit string `json:"unit,omitempty"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Operation is "create" or "update", for check.
	Operation string `json:"operation,omitempty"`
	// Owner is the team that the owner label names.
	Owner string `json:"owner,omitempty"`
	// TargetNamespace is where a unit that doesn't build would put its objects, if its deployer says.
	TargetNamespace string `json:"targetNamespace,omitempty"`
	// Impact is the gravest of the refusals' or, if there are only warnings, of those.
	Impact Impact `json:"impact,omitempty"`
	// RefusedBefore says that the baseline refuses the object too, and RefusedAnyway that it is refused without the
	// what-if. It is then not newly refused, although it may have a new finding.
	RefusedBefore bool      `json:"refusedBefore,omitempty"`
	RefusedAnyway bool      `json:"refusedAnyway,omitempty"`
	Verdict       Verdict   `json:"verdict"`
	Findings      []Finding `json:"findings"`
	// SkipReason says why the verdict is Skip.
	SkipReason string `json:"skipReason,omitempty"`
	// Traces say, under --trace, why each of the other policies has no finding.
	Traces []Trace `json:"traces,omitempty"`
}

// String returns the object as people write it. A star stands for the part of a name that the server will generate.
func (r Result) String() string {
	if r.Name == "" && r.GenerateName != "" {
		r.Name = r.GenerateName + "*"
	}
	return r.Object.String()
}

// VerdictOf returns the verdict that findings add up to.
func VerdictOf(findings []Finding) Verdict {
	has := func(severity Severity) bool {
		return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == severity })
	}
	switch {
	case has(SeverityError):
		return Error
	case has(SeverityDeny):
		return Reject
	case has(SeverityWarn):
		return Warn
	default:
		return Admit
	}
}

// WasRefused reports whether the object is refused in the baseline, or without the what-if.
func (r Result) WasRefused() bool { return r.RefusedBefore || r.RefusedAnyway }

func (r Result) hasNewRefusal() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == SeverityDeny && f.Baseline != Unchanged })
}

// Check names one validation of a policy.
type Check struct {
	Policy     string `json:"policy"`
	Validation int    `json:"validation"`
	Expression string `json:"expression"`
	Message    string `json:"message,omitempty"`
}

// String names the check by its message or, if it has none, by its expression.
func (c Check) String() string {
	return fmt.Sprintf("policy %s, validation %d: %s", c.Policy, c.Validation, cmp.Or(c.Message, strings.Join(strings.Fields(c.Expression), " ")))
}

// Basis says what the verdicts rest on.
type Basis struct {
	// Cluster is the name of the cluster, if it has one. ClusterUID is that of its namespace kube-system, if that can be read.
	Cluster    string `json:"cluster,omitempty"`
	ClusterUID string `json:"clusterUID,omitempty"`
	// State is "cluster", "snapshot", "manifests" or "none". For a fleet it is "fleet", and KubernetesVersion lists the versions.
	State             string `json:"state"`
	KubernetesVersion string `json:"kubernetesVersion"`
	// Time is when the requests are taken to be made.
	Time time.Time `json:"time"`
	// SnapshotAgeSeconds is set when State is "snapshot".
	SnapshotAgeSeconds *int64 `json:"snapshotAgeSeconds,omitempty"`
	// Policies counts the policies that ran, and PolicyNames names them.
	Policies    int      `json:"policies"`
	PolicyNames []string `json:"policyNames,omitempty"`
	// Namespace and Half are set if the run covered only that one.
	Namespace string `json:"namespace,omitempty"`
	Half      string `json:"half,omitempty"`
	// Slice is set if the run covered only that part of the namespaces.
	Slice slice.Slice `json:"shard,omitzero"`
	// WhatIf describes a change of the inventory, or a date, that was assumed.
	WhatIf string `json:"whatIf,omitempty"`
	// Owner is set if the report holds only that owner's share. It points to "" for the share that has no owner.
	Owner *string `json:"owner,omitempty"`
}

// Report is the outcome of one run.
type Report struct {
	// Command is "check", "scan" or "lint".
	Command string `json:"command"`
	// Change is set by check --base. Results then has only the objects that the change concerns.
	Change  *Change  `json:"change,omitempty"`
	Results []Result `json:"results"`
	// Aside is set by a what-if. Results then has only the findings that the change causes.
	Aside
	// Fixed holds the baseline's findings that are gone.
	Fixed []Result `json:"fixed,omitempty"`
	// Clean names a scan's workloads that have no finding. A stored report may lack it.
	Clean []CleanGroup `json:"clean,omitempty"`
	// Usage has a row for each entry that a rendered rule looks up, if it was asked for.
	Usage []EntryUse `json:"usage,omitempty"`
	// Comparison is set by scan --compare-engine.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Notices say what was assumed. What wasn't judged belongs in Coverage.
	Notices []string `json:"notices,omitempty"`
	Basis   Basis    `json:"basis"`
	// Clusters are those of a fleet, by name, with the ones that couldn't be scanned.
	Clusters []Cluster `json:"clusters,omitempty"`
	// ObjectsByOwner counts a scan's Objects for each owner. Those without an owner are under "".
	ObjectsByOwner map[string]int `json:"objectsByOwner,omitempty"`
	// OwnersUnknown, if set, says why the owners of some results couldn't be found out.
	OwnersUnknown string `json:"ownersUnknown,omitempty"`
	// Objects is how many objects were evaluated. For scan, most of them have no result.
	Objects int `json:"-"`
	// Compared says that the findings were compared with a baseline.
	Compared bool `json:"compared,omitempty"`
	// Part is set with Basis.Slice.
	Part *Part `json:"part,omitempty"`
	// Shares break a scan's results down by the objects that have the findings. They are kept for cluster-wide
	// owners, and for all owners if the scan was asked to.
	Shares []Share `json:"-"`

	gaps map[Gap]bool
	// predatesCoverage marks a stored report that had no "coverage" field.
	predatesCoverage bool
}

// Summary counts a report.
type Summary struct {
	Objects      int `json:"objects"`
	Admit        int `json:"admit"`
	Warn         int `json:"warn"`
	Reject       int `json:"reject"`
	Skip         int `json:"skip"`
	Error        int `json:"error"`
	NotChecked   int `json:"notChecked"`
	SkippedFiles int `json:"skippedFiles"`
	LeftOut      int `json:"leftOut"`
	// Waived counts the findings that a waiver or an exception excuses.
	Waived int `json:"waived,omitempty"`
	// Anyway counts the workloads that are refused without the what-if too, and Lifted the findings that it ends.
	Anyway int `json:"anyway,omitempty"`
	Lifted int `json:"lifted,omitempty"`
	// New, Unchanged and Fixed count findings against a baseline.
	New       int `json:"new,omitempty"`
	Unchanged int `json:"unchanged,omitempty"`
	Fixed     int `json:"fixed,omitempty"`
}

// Summary counts the results by verdict.
func (r *Report) Summary() Summary {
	verdicts, novelties, waived := map[Verdict]int{}, map[Novelty]int{}, 0
	for _, result := range r.Results {
		verdicts[result.Verdict]++
		for _, finding := range result.Findings {
			novelties[finding.Baseline]++
			if finding.Waiver != nil {
				waived++
			}
		}
	}
	if r.Change != nil { // Most of them are on objects that have no result.
		novelties[Unchanged] = r.Change.OldFindings
	}
	coverage := r.Coverage()
	return Summary{
		New: novelties[New], Unchanged: novelties[Unchanged], Fixed: countFindings(r.Fixed), Waived: waived,
		Anyway: len(refusalsIn(r.Anyway)), Lifted: countFindings(r.Lifted),
		Objects: r.Objects, NotChecked: len(coverage.BeyondResults()), SkippedFiles: len(coverage.skippedFiles()), LeftOut: len(coverage.LeftOut),
		Admit: verdicts[Admit], Warn: verdicts[Warn], Reject: verdicts[Reject], Skip: verdicts[Skip], Error: verdicts[Error],
	}
}

func countFindings(results []Result) (count int) {
	for _, result := range results {
		count += len(result.Findings)
	}
	return count
}

// The exit codes of every command.
const (
	ExitClean     = 0
	ExitRejected  = 1
	ExitUndecided = 2
)

// ExitCode is never ExitClean or ExitRejected while something went unchecked.
func (r *Report) ExitCode() int {
	switch {
	case len(r.Coverage().NotChecked) > 0:
		return ExitUndecided
	case slices.ContainsFunc(r.Results, Result.hasNewRefusal), r.Change.NeedsAccepting(), r.Comparison.Differs():
		return ExitRejected
	default:
		return ExitClean
	}
}
