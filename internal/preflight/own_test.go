package preflight_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
)

// kubectl apply also refuses a field that the CRD lacks, even in the status.
func TestAMirrorExportedFromAnEarlierReleaseIsRead(t *testing.T) {
	const exported = `
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata: {name: teams}
spec:
  source: {url: "https://inventory.example/teams"}
  select: {key: item.name}
  maxStaleness: 10m
  packed: {shards: 1}
status: {recommendedShards: 2`
	m, err := preflight.ParseOwn[v1alpha1.InventoryMirror](t.Context(), fixture.Documents(exported + "}")[0])
	require.NoError(t, err)
	require.Equal(t, "teams", m.Name)

	_, err = preflight.ParseOwn[v1alpha1.InventoryMirror](t.Context(), fixture.Documents(exported + ", neverExisted: 1}")[0])
	require.ErrorContains(t, err, `unknown field "status.neverExisted"`)
}
