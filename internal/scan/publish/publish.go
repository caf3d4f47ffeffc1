// Package publish keeps a scan's findings in the cluster, as openreports.io Reports.
package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/vapmirror/vapmirror/internal/report"
)

// Outcome counts the reports that a run dealt with. With an error, it says how far the run got.
type Outcome struct {
	Written, Unchanged, Removed int
	// SkippedNamespaces were deleted after the scan saw them.
	SkippedNamespaces []string
}

// Reports makes our reports in the cluster say what r says. It removes none unless every write succeeded.
func Reports(ctx context.Context, config *rest.Config, r *report.Report) (Outcome, error) {
	var outcome Outcome
	if err := publishable(r); err != nil {
		return outcome, fmt.Errorf("nothing is published, and the last reports are left alone: %w", err)
	}
	s, err := newStore(config, r.Basis.Slice)
	if err != nil {
		return outcome, err
	}
	outdated, err := s.ours(ctx, r.Basis.Namespace)
	if err != nil {
		return outcome, err
	}
	var failures []error
	results := resultsByNamespace(r)
	for _, namespace := range slices.Sorted(maps.Keys(results)) {
		// One namespace's quota or webhook shouldn't keep the others' reports stale.
		switch err := outcome.writeNamespace(ctx, s, namespace, results[namespace], outdated); {
		case errors.Is(err, errNamespaceGone):
			outcome.SkippedNamespaces = append(outcome.SkippedNamespaces, namespace)
		case err != nil && ctx.Err() != nil:
			return outcome, err
		case err != nil:
			failures = append(failures, err)
		}
	}
	if len(failures) > 0 {
		return outcome, fmt.Errorf("no outdated report is removed, since a write failed: %w", errors.Join(failures...))
	}
	for _, old := range outdated {
		if err := s.remove(ctx, old); err != nil {
			return outcome, fmt.Errorf("removing %s: %w", describe(old), err)
		}
		outcome.Removed++
	}
	return outcome, nil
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

// writeNamespace takes each report that is still needed out of outdated.
func (o *Outcome) writeNamespace(ctx context.Context, s store, namespace string, results []openreports.ReportResult, outdated map[types.NamespacedName]*openreports.Report) error {
	reports, err := split(namespace, baseName(s.slice, namespace), results)
	if err != nil {
		return err
	}
	for _, r := range reports {
		key := types.NamespacedName{Namespace: namespace, Name: r.Name}
		old := outdated[key]
		delete(outdated, key)
		if old != nil && saysTheSame(r, old) {
			o.Unchanged++
			continue
		}
		if err := s.write(ctx, r, old); err != nil {
			return fmt.Errorf("writing %s: %w", describe(r), err)
		}
		o.Written++
	}
	return nil
}

// saysTheSame ignores timestamps, which every scan changes.
func saysTheSame(a, b *openreports.Report) bool {
	return a.Source == b.Source && a.Summary == b.Summary && slices.EqualFunc(a.Results, b.Results, func(x, y openreports.ReportResult) bool {
		x.Timestamp = y.Timestamp
		return reflect.DeepEqual(x, y)
	})
}

func describe(r *openreports.Report) string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }
