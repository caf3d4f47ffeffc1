package scan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file settles the findings on what runs, which depend on the owners above it.

// excuseByOwners lets the waiver or the exception of an owner stand for all that runs below it.
func (s *scanner) excuseByOwners(ctx context.Context, shares []report.Share) {
	for _, share := range shares {
		for i := range share.Findings {
			finding := &share.Findings[i].Finding
			if !finding.Running || finding.Waiver != nil {
				continue
			}
			child, owners := podKind, s.owners.chain(ctx, share.Holder)
			if finding.Objects[podKind.Kind] == 0 { // The finding is on the holder itself, and not on its Pods.
				child, owners = identify(share.Holder).Kind, owners[1:]
			}
			lookup, trial := s.lookups[finding.Policy], *finding
			lookup.Excuse(ctx, &trial, waivedAs(owners, share.Namespace))
			if trial.Waiver != nil { // Only then is it worth a request for each owner.
				lookup.Excuse(ctx, finding, waivedAs(s.owners.credible(ctx, child, owners), share.Namespace))
			}
		}
	}
}

// waivedAs puts a cluster-wide owner in the namespace of what it owns, which is where it is waived.
func waivedAs(owners []report.Object, namespace string) (identities []kinds.Identity) {
	for _, owner := range owners {
		owner.Namespace = namespace
		identities = append(identities, identify(owner))
	}
	return identities
}

// credible returns a chain of owners up to the first that doesn't exist, or whose kind doesn't create the one below it.
// Whoever creates an object writes its owner references, and could otherwise borrow another workload's waiver.
func (o *owners) credible(ctx context.Context, child schema.GroupKind, chain []report.Object) []report.Object {
	for i, owner := range chain {
		resource, served := o.catalog.Find(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
		builtin, _ := workload.Find(resource.GroupKind())
		if !served || kinds.IsBuiltinGroup(resource.Group) && builtin.Creates != child.Kind {
			return chain[:i]
		}
		if _, err := o.state.Get(ctx, resource, owner.Namespace, owner.Name); err != nil {
			return chain[:i]
		}
		child = resource.GroupKind()
	}
	return chain
}

// settleUnanswered deals with each finding that says only that a running key couldn't be looked up. It leaves its
// workload undecided, unless that policy refuses the workload anyway, or the question was what a freeze would stop.
func (s *scanner) settleUnanswered(shares []report.Share) {
	type failure struct {
		top    kinds.Identity
		policy string
	}
	refused := map[failure]bool{}
	for _, share := range shares {
		for _, finding := range share.Findings {
			if !finding.Running && finding.Severity == report.SeverityDeny {
				refused[failure{identify(share.Top), finding.Policy}] = true
			}
		}
	}
	for i, share := range shares {
		var kept []report.SharedFinding
		for _, finding := range share.Findings {
			switch {
			case !finding.Running || s.lookups[finding.Policy].answers(finding.Finding):
				kept = append(kept, finding)
			case s.options.WhatIf.Outage:
			case finding.Waiver != nil:
				s.owners.partlyJudged[identify(share.Holder)] = true
			case refused[failure{identify(share.Top), finding.Policy}]:
				s.report.Record(report.RunningUnknown(report.Result{Object: share.Top}))
			default:
				kept = append(kept, report.SharedFinding{Finding: report.Finding{
					Stage: report.StagePolicy, Severity: report.SeverityError, Policy: finding.Policy, Message: report.NoLookup, Objects: finding.Objects,
				}})
			}
		}
		shares[i].Findings = kept
	}
}

// dropRepeats removes a finding on what runs if the same check also refuses a request of that workload for the same key.
func dropRepeats(shares []report.Share) {
	type fault struct {
		top                  kinds.Identity
		policy, binding, key string
		validation           int
		severity             report.Severity
	}
	faultOf := func(share report.Share, f report.SharedFinding) fault {
		return fault{identify(share.Top), f.Policy, f.Binding, f.Subject, ptr.Deref(f.Validation, -1), f.Severity}
	}
	refused := map[fault]bool{}
	for _, share := range shares {
		for _, finding := range share.Findings {
			if !finding.Running {
				refused[faultOf(share, finding)] = true
			}
		}
	}
	for i, share := range shares {
		shares[i].Findings = slices.DeleteFunc(share.Findings, func(f report.SharedFinding) bool { return f.Running && refused[faultOf(share, f)] })
	}
}
