package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

func TestListsInTheCLI(t *testing.T) {
	t.Parallel()
	const name = "node-classes"
	c, inventory := startShop(t, harness.Options{}, classes(0, 100))
	controller := c.startController(t)
	c.createMirror(t, name, inventory.URL, time.Minute, 10*time.Minute, func(s *v1alpha1.InventoryMirrorSpec) {
		s.Select.Attributes = padded(128)
	})
	c.installRule(t, nodeClassRule)
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	c.waitForRefusal(t, uses("other"), `"other" is not in the inventory`)
	c.waitForAdmission(t, uses(class(1)))
	require.NoError(t, c.Create(t.Context(), uses(class(1))))
	controller.Kill()
	c.mustKubectl(t, "", "-n", harness.OperatorNamespace, "create", "configmap", "unrelated")

	// This user may read workloads, and for now no ConfigMap.
	pipeline := c.reader(t, "pipeline", "pods", "deployments", "replicasets", "statefulsets", "daemonsets", "jobs", "cronjobs", "replicationcontrollers", "podtemplates", "events")
	c.mustKubectl(t, "", "apply", "-f", "config/rbac/reader.yaml")
	c.mustKubectl(t, "", "create", "clusterrolebinding", "reader", "--clusterrole", "vapmirror-reader", "--user", "pipeline")
	deployment := harness.Deployment("shop", "new", "class-000100", 1)
	deployment.APIVersion, deployment.Kind = "apps/v1", "Deployment"
	input := toJSON(t, deployment)

	t.Run("shards that may not be read leave requests undecided", func(t *testing.T) {
		var saved harness.Outcome
		eventually(t, func() error {
			saved = vapmirror(t, pipeline, "", "snapshot")
			return unless(saved.Code == 0 && strings.Contains(saved.Stderr, "vapmirror-shard-reader"), "%s", saved.Stderr)
		})
		for _, args := range [][]string{{"scan"}, {"check", "--cluster", "-"}, {"check", "--state", writeFile(t, "snapshot.json", saved.Stdout), "-"}} {
			result, code := runReport(t, pipeline, input, args...)
			require.Equal(t, report.ExitUndecided, code, args)
			require.Contains(t, fmt.Sprint(result.Coverage().NotChecked), harness.OperatorNamespace, args)
		}
	})

	c.mustKubectl(t, "", "-n", harness.OperatorNamespace, "create", "role", "shards", "--verb", "list", "--resource", "configmaps")
	c.mustKubectl(t, "", "-n", harness.OperatorNamespace, "create", "rolebinding", "shards", "--role", "shards", "--user", "pipeline")
	eventually(t, func() error {
		outcome := vapmirror(t, pipeline, "", "snapshot")
		return unless(outcome.Code == 0 && !strings.Contains(outcome.Stderr, "Left out"), "%s", outcome.Stderr)
	})
	// checkBoth returns the findings that the cluster and a snapshot of it agree on.
	checkBoth := func(t *testing.T) []report.Finding {
		snapshot := vapmirror(t, pipeline, "", "snapshot").Stdout
		require.NotContains(t, snapshot, "unrelated")
		live, code := runReport(t, pipeline, input, "check", "--cluster", "-")
		require.Equal(t, report.ExitRejected, code)
		saved, code := runReport(t, "", input, "check", "--state", writeFile(t, "snapshot.json", snapshot), "-")
		require.Equal(t, report.ExitRejected, code)
		require.Equal(t, live.Results, saved.Results)
		return live.Results[0].Findings
	}

	t.Run("the right to list ConfigMaps in the operator's namespace is enough", func(t *testing.T) {
		findings := checkBoth(t)
		require.Len(t, findings, 1)
		require.Equal(t, "class-000100", findings[0].Subject)
		require.Contains(t, findings[0].Hint, `nearest approved: "class-000000"`)

		scanned, code := runReport(t, pipeline, "", "scan", "--withdraw", class(1))
		require.Equal(t, report.ExitRejected, code)
		require.Len(t, scanned.Usage, 101)
		require.NotContains(t, toJSON(t, scanned), "keep-alive")
		require.NotContains(t, toJSON(t, scanned), "configmaps")
		linted, code := runReport(t, pipeline, "", "lint")
		require.Zero(t, code, "%+v", linted.Results)
		require.Empty(t, linted.Coverage().LeftOut)
	})

	t.Run("a snapshot of all objects holds each shard once", func(t *testing.T) {
		all := vapmirror(t, c.Kubeconfig, "", "snapshot", "--objects").Stdout
		require.Contains(t, all, "unrelated")
		require.Equal(t, 2, strings.Count(all, `"bucket-0":"`))
	})

	t.Run("a snapshot knows that a list had no params", func(t *testing.T) {
		require.NoError(t, c.Unpublish(t.Context(), name))
		require.Contains(t, fmt.Sprint(checkBoth(t)), "no params found")
	})
}
