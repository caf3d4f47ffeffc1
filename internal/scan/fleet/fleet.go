// Package fleet scans several clusters side by side, and joins their reports.
package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/panics"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// Connecting mostly waits. Scanning mostly computes, and each scan holds its own pages.
const connectionsAtOnce, scansAtOnce = 16, 4

// Steps take one cluster from its name to its report.
type Steps struct {
	// Connect is called for several clusters at a time.
	Connect func(ctx context.Context, name string) (cluster.State, error)
	// Build is called for one cluster at a time, and never while a Scan runs.
	Build func(context.Context, cluster.State) (*preflight.Evaluator, error)
	// Scan is called for several clusters at a time, all of one Kubernetes version.
	Scan func(ctx context.Context, name string, evaluator *preflight.Evaluator) (*report.Report, error)
}

// member is one cluster of a fleet on its way to a report.
type member struct {
	name      string
	state     cluster.State
	evaluator *preflight.Evaluator
	scanned   *report.Report
	err       error
}

// Run scans the named clusters. One that fails is reported as not checked, and doesn't stop the others.
// If version is set, it is the one that Build gives every evaluator in place of the cluster's own.
func Run(ctx context.Context, names []string, version kinds.Minor, steps Steps) (*report.Report, error) {
	var members []*member
	for _, name := range names {
		members = append(members, &member{name: name})
	}
	byVersion := connect(ctx, members, version, steps)
	// Kubernetes keeps its version in globals, which building an evaluator sets. So versions take turns, and nothing is built during a scan.
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		for batch := range slices.Chunk(byVersion[version], scansAtOnce) {
			for _, m := range batch {
				if m.err == nil {
					m.evaluator, m.err = steps.Build(ctx, m.state)
				}
			}
			forEach(scansAtOnce, batch, func(m *member) {
				m.scanned, m.err = steps.Scan(ctx, m.name, m.evaluator)
				m.evaluator = nil // Frees its memory for the next batch.
			})
		}
	}
	return join(members)
}

// connect reaches each cluster, and groups the members by the version that they will be judged at.
func connect(ctx context.Context, members []*member, wanted kinds.Minor, steps Steps) map[kinds.Minor][]*member {
	var grouping sync.Mutex
	byVersion := map[kinds.Minor][]*member{}
	forEach(connectionsAtOnce, members, func(m *member) {
		var version kinds.Minor
		m.state, m.err = steps.Connect(ctx, m.name)
		if m.err == nil {
			version, m.err = preflight.ChooseVersion(wanted, m.state)
		}
		grouping.Lock()
		defer grouping.Unlock()
		byVersion[version] = append(byVersion[version], m)
	})
	return byVersion
}

// forEach calls do for each member that hasn't failed yet. A panic becomes that member's error.
func forEach(atOnce int, members []*member, do func(*member)) {
	_, _ = parallel.TryWith(atOnce, members, func(m *member) (*member, error) {
		if m.err != nil {
			return m, nil //nolint:nilerr // The member holds it, and the others go on.
		}
		if err := panics.Catch(func() { do(m) }); err != nil {
			m.err = err
		}
		return m, nil
	})
}

func join(members []*member) (*report.Report, error) {
	var joined report.Fleet
	for _, m := range members {
		if m.err != nil {
			m.scanned = report.Unreached(m.name, m.err)
		}
		if err := joined.Add(m.scanned); err != nil {
			return nil, err
		}
	}
	return joined.Report(), nil
}
