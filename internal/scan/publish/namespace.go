package publish

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"
	"time"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// namespace is the work on the Reports of one namespace or, for "", on the ClusterReports.
type namespace struct {
	name  string
	store store
	scan  scan
	// results are this scan's, and stored the reports as they were last listed.
	results []openreports.ReportResult
	stored  []*openreports.Report

	// outdated are the reports in which nothing is left. It is known only while isWritten is set.
	outdated  []*openreports.Report
	isWritten bool

	written            sets.Set[string]
	unchanged, removed int
	otherPolicies      []string
	isGone             bool
}

// raceBackoff spreads out the scans that publish at once. It gives up after some seconds.
var raceBackoff = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.4, Jitter: 2}

// retry repeats a step from the reports as they then are, for as long as another scan gets its write in first.
func (n *namespace) retry(ctx context.Context, step func(context.Context) error) error {
	isFirst := true
	return retry.OnError(raceBackoff, func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }, func() (err error) {
		if !isFirst {
			n.isWritten = false
			if n.stored, err = n.store.oursIn(ctx, n.name); err != nil {
				return err
			}
		}
		isFirst = false
		return step(ctx)
	})
}

func (n *namespace) write(ctx context.Context) error {
	kept := map[string][]openreports.ReportResult{}
	stored := map[string]*openreports.Report{}
	n.otherPolicies, n.unchanged = nil, 0
	for _, old := range n.stored {
		stored[old.Name], kept[old.Name] = old, n.scan.leaves(old.Results)
		n.otherPolicies = append(n.otherPolicies, policiesOf(kept[old.Name])...)
	}
	reports, err := split(n.name, baseName(n.store.slice, n.name), n.results, kept)
	if err != nil {
		return err
	}
	for _, r := range reports {
		old := stored[r.Name]
		delete(stored, r.Name)
		if old != nil && saysTheSame(r, old) {
			if !n.written.Has(r.Name) {
				n.unchanged++
			}
			continue
		}
		if err := n.store.write(ctx, r, old); err != nil {
			return fmt.Errorf("writing %s: %w", describe(r), err)
		}
		n.written.Insert(r.Name)
	}
	n.outdated = slices.DeleteFunc(slices.Clone(n.stored), func(old *openreports.Report) bool { return stored[old.Name] == nil })
	n.isWritten = true
	return nil
}

func (n *namespace) removeOutdated(ctx context.Context) error {
	if !n.isWritten { // Another scan has put its findings into a report that was outdated.
		if err := n.write(ctx); err != nil {
			return err
		}
	}
	for _, old := range n.outdated {
		if err := n.store.remove(ctx, old); err != nil {
			return fmt.Errorf("removing %s: %w", describe(old), err)
		}
		n.removed++
	}
	return nil
}

// saysTheSame ignores timestamps, which every scan changes, except where one is due to be renewed.
func saysTheSame(r, old *openreports.Report) bool {
	return r.Source == old.Source && r.Summary == old.Summary && slices.EqualFunc(r.Results, old.Results, func(x, y openreports.ReportResult) bool {
		isDue := needsRenewing(y, time.Unix(x.Timestamp.Seconds, 0))
		x.Timestamp = y.Timestamp
		return !isDue && reflect.DeepEqual(x, y)
	})
}

func describe(r *openreports.Report) string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }
