// Package publish keeps a scan's findings in the cluster, as openreports.io Reports.
package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/vapmirror/vapmirror/internal/report"
)

// Outcome counts the reports that a run dealt with. With an error, it says how far the run got.
type Outcome struct {
	Written, Unchanged, Removed int
	// SkippedNamespaces were deleted after the scan saw them.
	SkippedNamespaces []string
	// OtherPolicies didn't run, and their findings were kept.
	OtherPolicies []string
}

// Reports makes our reports in the cluster say what r says of the policies that it ran, and keeps what other scans
// published. It removes no report unless every write succeeded.
func Reports(ctx context.Context, config *rest.Config, r *report.Report, origin Origin) (Outcome, error) {
	if err := publishable(r); err != nil {
		return Outcome{}, fmt.Errorf("nothing is published, and the last reports are left alone: %w", err)
	}
	s, err := newStore(config, r.Basis.Slice)
	if err != nil {
		return Outcome{}, err
	}
	stored, err := s.ours(ctx, r.Basis.Namespace)
	if err != nil {
		return Outcome{}, err
	}
	own, results := newScan(r, origin), resultsByNamespace(r)
	var all []*namespace
	for _, name := range sets.List(sets.KeySet(results).Union(sets.KeySet(stored))) {
		all = append(all, &namespace{name: name, store: s, scan: own, results: own.sign(results[name]), stored: stored[name], written: sets.New[string]()})
	}
	err = publishAll(ctx, all)
	return outcomeOf(all), err
}

func publishAll(ctx context.Context, all []*namespace) error {
	var failures []error
	for _, n := range all {
		// One namespace's quota or webhook shouldn't keep the others' reports stale.
		switch err := n.retry(ctx, n.write); {
		case errors.Is(err, errNamespaceGone):
			n.isGone = true
		case err != nil && ctx.Err() != nil:
			return err
		case err != nil:
			failures = append(failures, err)
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("no outdated report is removed, since a write failed: %w", errors.Join(failures...))
	}
	for _, n := range all {
		if n.isGone {
			continue
		}
		if err := n.retry(ctx, n.removeOutdated); err != nil {
			return err
		}
	}
	return nil
}

func outcomeOf(all []*namespace) (outcome Outcome) {
	others := sets.New[string]()
	for _, n := range all {
		outcome.Written += len(n.written)
		outcome.Unchanged += n.unchanged
		outcome.Removed += n.removed
		others.Insert(n.otherPolicies...)
		if n.isGone {
			outcome.SkippedNamespaces = append(outcome.SkippedNamespaces, n.name)
		}
	}
	outcome.OtherPolicies = slices.Sorted(maps.Keys(others))
	return outcome
}

// publishable refuses a scan that is partial, since the findings that it missed would be removed as if they were fixed,
// and one that describes anything but a single cluster as it is now.
func publishable(r *report.Report) error {
	// An undecided object is published as an error, so nobody takes it for clean.
	if gaps := r.Coverage().BeyondResults(); len(gaps) > 0 {
		return fmt.Errorf("the scan is incomplete, with %d not checked, such as %s (%s)", len(gaps), gaps[0].What, gaps[0].Reason)
	}
	if r.Basis.WhatIf != "" {
		return fmt.Errorf("the scan assumes a change that hasn't happened (%s)", r.Basis.WhatIf)
	}
	if r.Basis.Owner != nil {
		return errors.New("the scan holds only one owner's share, so the findings of the others would be removed")
	}
	if r.Basis.State == report.StateFleet {
		return errors.New("the scan is of a fleet; publish each cluster's own scan to it")
	}
	return nil
}
