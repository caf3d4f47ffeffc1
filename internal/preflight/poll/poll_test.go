package poll_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
	"github.com/vapmirror/vapmirror/internal/preflight/poll"
)

func parse(t *testing.T, text string) *v1alpha1.InventoryMirror {
	t.Helper()
	m, err := preflight.ParseOwn[v1alpha1.InventoryMirror](t.Context(), fixture.Documents(text)[0])
	require.NoError(t, err)
	return m
}

const elsewhere = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: elsewhere}, data: {key: c}}"

func TestClusterGivesTheListOfTheSourcesObjects(t *testing.T) {
	m, noon := parse(t, fixture.Mirror("")), time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	spec, err := poll.Cluster(t.Context(), m, fixture.Cache(t, fixture.ConfigMap("x", "a"), fixture.ConfigMap("z", "b"), elsewhere), noon)
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b"}, slices.Sorted(maps.Keys(spec.Entries)))
	require.Equal(t, noon.Add(m.Spec.MaxStaleness.Duration), spec.ValidUntil.UTC())
}

func TestAnIncompleteStateConfirmsNoEmptyList(t *testing.T) {
	_, err := poll.Cluster(t.Context(), parse(t, fixture.Mirror("")), fixture.Cache(t, elsewhere), time.Now())
	require.ErrorContains(t, err, "neither the state nor the input holds the namespace default")
	_, err = poll.Cluster(t.Context(), parse(t, fixture.Mirror("list: Denylist")), fixture.Cache(t), time.Now())
	require.ErrorContains(t, err, "a Denylist must count all that the cluster holds")
}

func TestAnUnconfirmedListHasEnded(t *testing.T) {
	for _, kind := range []string{"Allowlist", "Denylist"} {
		now := time.Now()
		spec := poll.Unconfirmed(parse(t, fixture.Mirror("list: "+kind)), now)
		require.True(t, spec.ValidUntil.Time.Before(now), kind)
		require.Empty(t, spec.Keep, kind)
	}
}

func TestRelevant(t *testing.T) {
	documents := fixture.Documents(fixture.ConfigMap("x", "a"), "{apiVersion: v1, kind: Namespace, metadata: {name: default}}",
		elsewhere, "{apiVersion: v1, kind: Namespace, metadata: {name: elsewhere}}", fixture.Policy("p", "", "true"))
	require.Equal(t, documents[:2], poll.Relevant(parse(t, fixture.Mirror("")), documents))
}
