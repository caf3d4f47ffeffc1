package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

func TestAMirrorThatCannotFitFailsAlone(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	c.startController(t, "--memory-limit=128Mi")
	healthy, large := startInventory(t, "standard"), startInventory(t)
	c.createMirror(t, "healthy", healthy.URL, quickInterval, 10*time.Second)
	confirmed := condition(c.waitForState(t, "healthy", v1alpha1.StateConfirmed), "Ready")

	// The page is both YAML and JSON. Each value of its padding takes 200 bytes as YAML, and four as JSON.
	answerWith := func(values int) {
		page := `{"count": 1, "next": null, "results": [{"name": "large", "status": "available", "teams": []}], "padding": [` + strings.Repeat("0,", values) + "0]}"
		large.SetFault(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }))
	}
	get := func(name string) *v1alpha1.InventoryMirror {
		m := &v1alpha1.InventoryMirror{}
		require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: name}, m))
		return m
	}
	answerWith(2_000_000)
	c.createMirror(t, "large", large.URL, time.Second, time.Minute, func(s *v1alpha1.InventoryMirrorSpec) { s.Source.Format = v1alpha1.FormatYAML })
	eventually(t, func() error {
		require.Equal(t, v1alpha1.StateConfirmed, get("healthy").Status.State)
		ready := condition(get("large"), "Ready")
		return unless(ready.Reason == "OutOfMemory" && large.Polls.Load() >= 3, "the large mirror has %v", ready)
	})
	require.Contains(t, condition(get("large"), "Ready").Message, "raise the controller's memory limit")
	healthy.Put("added", "*")
	c.waitForEntries(t, "healthy", "added", "standard")

	// This one is past the share of large pages, but within the limit.
	answerWith(300_000)
	c.waitForEntries(t, "large", "large")
	answerWith(2_000_000)
	c.createMirror(t, "as-json", large.URL, time.Second, time.Minute)
	c.waitForEntries(t, "as-json", "large")

	require.Equal(t, confirmed.LastTransitionTime, condition(get("healthy"), "Ready").LastTransitionTime, "the healthy mirror was not Ready throughout")
}
