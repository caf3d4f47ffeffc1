package preflight

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file tells a report what an evaluator's verdicts rest on, and what was left out in building it.

// HasRules reports whether there is any policy with a binding, even if only in the half that is left out.
func (e *Evaluator) HasRules() bool {
	return len(e.inForce) > 0 || slices.ContainsFunc(e.gaps, func(gap report.Gap) bool { return gap.About == report.AboutValidation })
}

// NewReport returns an empty report that says what its verdicts will rest on.
func (e *Evaluator) NewReport(command string) *report.Report {
	c := e.Cache()
	basis := report.Basis{
		State: string(c.Origin), KubernetesVersion: c.Emulated.String(), Time: c.Time.UTC().Truncate(time.Second),
		Policies: len(e.inForce), Half: string(e.options.Half),
	}
	for _, p := range e.inForce {
		basis.PolicyNames = append(basis.PolicyNames, p.Definition.Name)
	}
	if c.Origin == cluster.OriginSnapshot {
		basis.SnapshotAgeSeconds = new(int64(c.Time.Sub(c.TakenAt).Seconds()))
	}
	r := &report.Report{Command: command, Basis: basis, Notices: slices.Clone(e.notices)}
	r.Record(e.gaps...)
	r.Record(e.missingShards...)
	return r
}

// NameCluster records which cluster a report is about. The name is the given one, or else the snapshot's. The UID of
// kube-system tells one cluster from another, whatever they are called.
func (e *Evaluator) NameCluster(ctx context.Context, r *report.Report, name string) {
	r.Basis.Cluster = cmp.Or(name, e.Cache().Name)
	if system, _ := e.Cache().Stored(ctx, kinds.Namespaces, "", metav1.NamespaceSystem); system != nil { // A user who may not read it gets a report without the UID.
		r.Basis.ClusterUID = string(system.GetUID())
	}
}

// NoPolicies is the gap of a run that had none to evaluate.
var NoPolicies = report.Gap{Grade: report.LeftOut, About: report.AboutPolicy, What: "policies", Reason: "none with a binding is installed, and none was given with -p"}

// WithGaps returns an evaluator whose reports also have those gaps.
func (e *Evaluator) WithGaps(gaps ...report.Gap) *Evaluator {
	derived := *e
	derived.gaps = slices.Concat(e.gaps, gaps)
	return &derived
}
