package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

// No Pod gets ready without a node, so every rollout here is stuck, with its earlier Pods in place.
func TestScanFindsWhatRuns(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{Controllers: true})
	c.namespace(t, "shop")
	c.mustKubectl(t, "", "-n", "shop", "create", "deployment", "web", "--image=reg.test/old:1")
	_, err := c.WaitForPods(t.Context(), "shop", "web", 1)
	require.NoError(t, err)
	c.mustKubectl(t, "", "-n", "shop", "set", "image", "deployment/web", "*=reg.test/new:2")
	_, err = c.WaitForPods(t.Context(), "shop", "web", 2)
	require.NoError(t, err)

	const policies = `
{apiVersion: vapmirror.io/v1alpha1, kind: SplitRule, metadata: {name: r}, spec: {match: {workloads: true}, lookups: [{name: image, keys: variables.images, mirror: m, match: Image}]}}
---
{apiVersion: vapmirror.io/v1alpha1, kind: Allowlist, metadata: {name: m}, spec: {match: Image, validUntil: "2999-01-01T00:00:00Z", entries: {reg.test/new: {}}}}
`
	rule := writeFile(t, "rule.yaml", "# The rule and its list."+policies)
	result, code := runReport(t, c.Kubeconfig, "", "scan", "-p", rule)
	require.Equal(t, report.ExitRejected, code)
	require.Equal(t, []string{"Deployment shop/web"}, withVerdict(result, report.Reject))
	require.Equal(t, report.ImpactRunning, result.Results[0].Impact)
	require.Len(t, result.Results[0].Findings, 1)
	require.Equal(t, "reg.test/old:1", result.Results[0].Findings[0].Subject)
	require.Equal(t, map[string]int{"Pod": 1}, result.Results[0].Findings[0].Objects)

	waivers := writeFile(t, "waivers.yaml", vapmirror(t, c.Kubeconfig, "", "scan", "-p", rule, "--waive", "1d").Stdout)
	result, code = runReport(t, c.Kubeconfig, "", "scan", "-p", rule, "-p", waivers)
	require.Zero(t, code)
	require.Equal(t, 1, result.Summary().Waived)
}
