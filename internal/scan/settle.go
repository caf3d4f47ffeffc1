package scan

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file settles the findings on what runs, which depend on the owners above it.

// excuseByOwners lets the waiver or the exception of any owner stand for all that runs below it.
func (s *scanner) excuseByOwners(ctx context.Context, shares []report.Share) {
	for _, share := range shares {
		if !slices.ContainsFunc(share.Findings, func(f report.SharedFinding) bool { return f.Running }) {
			continue
		}
		var owners []kinds.Identity
		for _, owner := range s.owners.chain(ctx, share.Holder) {
			id := identify(owner)
			id.Namespace = share.Namespace // That is where a cluster-wide owner is waived.
			owners = append(owners, id)
		}
		for i := range share.Findings {
			if finding := &share.Findings[i].Finding; finding.Running {
				s.lookups[finding.Policy].Excuse(ctx, finding, owners)
			}
		}
	}
}

// dropUnanswered turns into a gap each finding that says only that a running key couldn't be looked up. Nothing
// is lost if the workload is reported under that policy anyway, or if the question was what a freeze would stop.
func (s *scanner) dropUnanswered(shares []report.Share) {
	type failure struct {
		top    kinds.Identity
		policy string
	}
	reported := map[failure]bool{}
	for _, share := range shares {
		for _, finding := range share.Findings {
			if !finding.Running && finding.Waiver == nil {
				reported[failure{identify(share.Top), finding.Policy}] = true
			}
		}
	}
	for i, share := range shares {
		shares[i].Findings = slices.DeleteFunc(share.Findings, func(finding report.SharedFinding) bool {
			if !finding.Running || s.lookups[finding.Policy].answers(finding.Finding) {
				return false
			}
			if finding.Waiver == nil && !s.options.WhatIf.Outage && !reported[failure{identify(share.Top), finding.Policy}] {
				s.report.Record(report.Gap{
					Grade: report.NotChecked, About: report.AboutStep, What: "what runs for " + share.Top.String(), Namespace: share.Namespace,
					Reason: "the policy " + finding.Policy + " can't look up its keys: the list is frozen or of another match, or an expression failed",
				})
			}
			return true
		})
	}
}

// dropRepeats removes each finding on what runs that its workload has anyway.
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
