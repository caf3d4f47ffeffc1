package chart

import (
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

func (i installation) testOrigins() {
	const name = "moving"
	// refusedAt points the mirror at a new inventory, which must get no request until the refusal's command has been run.
	refusedAt := func(state v1alpha1.MirrorState) (url string) {
		url, requests := serveRepositories(i.t)
		i.applyStarterMirror(name, url, "")
		m, err := i.WaitForState(i.t.Context(), name, state)
		require.NoError(i.t, err)
		ready := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionReady)
		require.Equal(i.t, "SecretUnavailable", ready.Reason)
		require.Contains(i.t, ready.Message, "the Secret vapmirror-system/moving may not go to "+url)
		require.NotContains(i.t, ready.Message, harness.InventoryToken)
		require.Zero(i.t, requests.Load())

		_, command, _ := strings.Cut(ready.Message, "run: kubectl ")
		i.mustKubectl(strings.Fields(strings.ReplaceAll(command, "'", ""))...)
		_, err = i.WaitForState(i.t.Context(), name, v1alpha1.StateConfirmed)
		require.NoError(i.t, err)
		return url
	}
	i.mustKubectl("create", "secret", "generic", name, "-n", harness.OperatorNamespace, "--from-literal=token="+harness.InventoryToken)
	first := refusedAt(v1alpha1.StateNarrowed) // The Secret has no annotation yet.
	second := refusedAt(v1alpha1.StateStale)
	require.Contains(i.t, i.mustKubectl("get", "secret", name, "-n", harness.OperatorNamespace, "-o", "jsonpath={.metadata.annotations}"), first+","+second)
	i.mustKubectl("delete", "inventorymirror", name)
}
