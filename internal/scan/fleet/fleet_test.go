package fleet_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan/fleet"
)

func TestOneClustersFailureDoesNotStopTheOthers(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e", "unreachable", "unscannable", "panics"}
	var scanning atomic.Int32
	joined, err := fleet.Run(t.Context(), names, kinds.Newest, fleet.Steps{
		Connect: func(_ context.Context, name string) (cluster.State, error) {
			if name == "unreachable" {
				return nil, errors.New("no route")
			}
			return cluster.Empty(time.Now()), nil
		},
		Build: func(context.Context, cluster.State) (*preflight.Evaluator, error) {
			assert.Zero(t, scanning.Load(), "building sets globals that a running scan reads")
			return &preflight.Evaluator{}, nil
		},
		Scan: func(_ context.Context, name string, _ *preflight.Evaluator) (*report.Report, error) {
			scanning.Add(1)
			defer scanning.Add(-1)
			switch name {
			case "unscannable":
				return nil, errors.New("forbidden")
			case "panics":
				panic("a bug")
			}
			return &report.Report{Command: "scan", Objects: 2, Basis: report.Basis{Cluster: name, State: "cluster"}}, nil
		},
	})
	require.NoError(t, err)

	assert.Len(t, joined.Clusters, len(names))
	assert.Equal(t, 10, joined.Objects)
	reasons := map[string]string{}
	for _, gap := range joined.Coverage().NotChecked {
		reasons[gap.Cluster] = gap.Reason
	}
	assert.Len(t, reasons, 3)
	assert.Equal(t, "no route", reasons["unreachable"])
	assert.Equal(t, "forbidden", reasons["unscannable"])
	assert.Contains(t, reasons["panics"], "internal error")
}
