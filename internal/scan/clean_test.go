package scan_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

type failingList struct {
	cluster.State
	kind string
}

func (s failingList) ListSlice(ctx context.Context, resource kinds.Resource, own slice.Slice, visit func([]runtime.Object) error) error {
	if resource.Kind == s.kind {
		return errors.New("timeout")
	}
	return s.State.ListSlice(ctx, resource, own, visit)
}

func TestCleanWorkloads(t *testing.T) {
	const pod, replicaSet, operator = "apiVersion: v1, kind: Pod", "apiVersion: apps/v1, kind: ReplicaSet", "apiVersion: example.com/v1, kind: Database"
	const podSpec, runs, retired = "containers: [{name: c}]", "template: {metadata: {labels: {team: good}}, spec: {containers: [{name: c}]}}", "replicas: 0"
	documents := []string{
		installed, "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
		// The policy reads the labels of its namespace, which the state lacks.
		"{" + pod + ", metadata: {name: partly-judged, namespace: absent, labels: {team: good}}, spec: {" + podSpec + "}}",
	}
	add := func(kind, name, team, spec, owner string) {
		if owner != "" {
			owner = "{" + owner + ", controller: true}"
		}
		documents = append(documents, fmt.Sprintf("{%s, metadata: {name: %s, namespace: shop, labels: {team: %s}, ownerReferences: [%s]}, spec: {%s}}", kind, name, team, owner, spec))
	}
	add(pod, "bare", "good", podSpec, "")
	add(pod, "refused", "red", podSpec, "")
	add(replicaSet, "sound", "good", runs, "")
	add(pod, "sound-1", "good", podSpec, replicaSet+", name: sound")
	add(replicaSet, "with-a-bad-pod", "good", runs, "")
	add(pod, "bad-1", "red", podSpec, replicaSet+", name: with-a-bad-pod")
	add(replicaSet, "retired", "red", runs+", "+retired, "")
	add(pod, "orphan", "good", podSpec, replicaSet+", name: never-listed")
	add(replicaSet, "operated", "good", runs, operator+", name: db")
	add("apiVersion: v1, kind: Service", "unmatched", "good", "", "")

	state, err := cluster.FromDocuments(manifest.Parse("state", []byte(strings.Join(documents, "\n---\n"))), time.Unix(0, 0))
	require.NoError(t, err)
	evaluator, err := preflight.New(t.Context(), preflight.Options{State: state})
	require.NoError(t, err)
	r, err := scan.Run(t.Context(), evaluator, scan.Options{OwnerLabel: "team", Cluster: "eu"})
	require.NoError(t, err)
	want := []report.CleanGroup{
		{Namespace: "shop", Kind: "Pod", Owner: "good", Names: []string{"bare"}},
		{Namespace: "shop", Group: "apps", Kind: "ReplicaSet", Owner: "good", Names: []string{"operated", "sound"}},
	}
	assert.Equal(t, want, r.Clean)
	assert.Equal(t, want, r.ShareOf("good").Clean)
	assert.Empty(t, r.ShareOf("red").Clean, "a share names nothing of other owners")

	for _, kind := range []string{"Pod", "ReplicaSet"} {
		evaluator, err := preflight.New(t.Context(), preflight.Options{State: failingList{state, kind}})
		require.NoError(t, err)
		partial, err := scan.Run(t.Context(), evaluator, scan.Options{})
		require.NoError(t, err)
		assert.Empty(t, partial.Clean, "no %s was listed", kind)
	}

	want[0].Cluster, want[1].Cluster = "eu", "eu"
	for range 2 { // The second time, it is a fleet that is merged.
		stored, err := report.Read(strings.NewReader(asJSON(t, r)))
		require.NoError(t, err)
		var merger scan.Merger
		require.NoError(t, merger.Add(stored))
		r, err = merger.Report()
		require.NoError(t, err)
		assert.Equal(t, want, r.Clean)
	}
}
