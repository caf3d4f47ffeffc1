package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/panics"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// Connecting mostly waits. Scanning mostly computes, and each scan holds its own pages.
const connectionsAtOnce, scansAtOnce = 16, 4

// member is one cluster of a fleet on its way to a report.
type member struct {
	context   string
	state     cluster.State
	evaluator *preflight.Evaluator
	scanned   *report.Report
	err       error
}

// scanFleet scans the clusters of --contexts. One that fails is not checked, and doesn't stop the others.
func (f *scanFlags) scanFleet(command *cobra.Command, loader *manifest.Loader) (*report.Report, error) {
	members, err := f.members()
	if err != nil {
		return nil, err
	}
	if _, err := f.candidates(loader); err != nil {
		return nil, err
	}
	ctx := command.Context()
	var grouping sync.Mutex
	byVersion := map[kinds.Minor][]*member{}
	forEach(connectionsAtOnce, members, func(m *member) {
		var version kinds.Minor
		if m.state, m.err = f.kube.inContext(m.context).connect(ctx); m.err == nil {
			version, m.err = preflight.ChooseVersion(f.version.Minor, m.state)
		}
		grouping.Lock()
		defer grouping.Unlock()
		byVersion[version] = append(byVersion[version], m)
	})
	// Kubernetes keeps its version in globals, which building an evaluator sets. So versions take turns, and nothing is built during a scan.
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		for batch := range slices.Chunk(byVersion[version], scansAtOnce) {
			for _, m := range batch {
				if m.err == nil {
					m.evaluator, m.err = f.scanEvaluator(ctx, loader, m.state)
				}
			}
			forEach(scansAtOnce, batch, func(m *member) {
				options := f.options
				options.Cluster = m.context
				m.scanned, m.err = f.scan(ctx, m.evaluator, options)
				m.evaluator = nil
			})
		}
	}
	return joinMembers(members)
}

func (f *scanFlags) members() (members []*member, err error) {
	config, err := f.kube.loader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	for i, name := range f.contexts {
		if config.Contexts[name] == nil {
			return nil, fmt.Errorf("--contexts: the kubeconfig has no context %q", name)
		}
		if slices.Contains(f.contexts[:i], name) {
			return nil, fmt.Errorf("--contexts: %s is given twice", name)
		}
		members = append(members, &member{context: name})
	}
	if len(members) == 0 {
		return nil, errors.New("--contexts is empty")
	}
	return members, nil
}

// forEach passes over the members that have failed.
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

func joinMembers(members []*member) (*report.Report, error) {
	var fleet report.Fleet
	for _, m := range members {
		if m.err != nil {
			m.scanned = report.Unreached(m.context, m.err)
		}
		if err := fleet.Add(m.scanned); err != nil {
			return nil, fmt.Errorf("--contexts: %w", err)
		}
	}
	return fleet.Report(), nil
}
