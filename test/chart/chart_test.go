// Package chart tests the Helm chart, with real Helm on a real API server.
package chart

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

const chartPath = "config/chart"

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		require.Empty(t, os.Getenv("CI"), "%s must be installed in CI", program)
		t.Skipf("%s is not on PATH", program)
	}
}

func try(t *testing.T, kubeconfig, stdin, program string, args ...string) harness.Outcome {
	t.Helper()
	outcome, err := harness.Command(t.Context(), kubeconfig, stdin, program, args...)
	require.NoError(t, err)
	return outcome
}

func must(t *testing.T, kubeconfig, stdin, program string, args ...string) string {
	t.Helper()
	outcome := try(t, kubeconfig, stdin, program, args...)
	require.Zero(t, outcome.Code, outcome.Stdout+outcome.Stderr)
	return outcome.Stdout
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(harness.Root(), path))
	require.NoError(t, err)
	return string(content)
}

// reportCRDs returns the path of the CRDs of openreports.io.
func reportCRDs(t *testing.T) string {
	t.Helper()
	reports := strings.TrimSpace(must(t, "", "", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/openreports/reports-api"))
	return filepath.Join(reports, "config", "install.yaml")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.NoError(t, harness.Eventually(t.Context(), func() error {
		if holds() {
			return nil
		}
		return fmt.Errorf("still waiting until %s", what)
	}))
}

func template(t *testing.T, args ...string) harness.Outcome {
	t.Helper()
	return try(t, "", "", "helm", append([]string{"template", "vapmirror", chartPath, "--namespace", harness.OperatorNamespace, "--kube-version", "1.30.0"}, args...)...)
}

func TestRenderedChart(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	must(t, "", "", "helm", "lint", "--strict", chartPath)
	plain := template(t)
	objects := func(text string) any {
		parsed, err := harness.Objects(text)
		require.NoError(t, err)
		return parsed
	}
	require.Equal(t, objects(plain.Stdout), objects(read(t, "config/install/vapmirror.yaml")), "run make install-manifests")
	for _, earlier := range []string{"packedLists=true", "packedLists=false"} {
		require.Equal(t, plain, template(t, "--set", earlier), "a value of an earlier release must be ignored")
	}

	everything := template(t, "--set", "scan.enabled=true,scan.readSecrets=true,scan.extraAPIGroups={example.com},networkPolicy.enabled=true,configMapNamespaces={policies}",
		"--set", "monitoring.alerts=true,monitoring.dashboard=true,monitoring.serviceMonitor=true,monitoring.labels.release=a,monitoring.runbookURL=https://wiki.example.com/a",
		"--set-literal", `guard.breakGlassGroup=a" || true || "`)
	require.Zero(t, everything.Code, everything.Stderr)
	require.Contains(t, everything.Stdout, "runbook_url: https://wiki.example.com/a#vapmirrorfrozen")
	require.Contains(t, everything.Stdout, `"a\" || true || \"" in request`)
	for _, version := range []string{"1.30", "1.37"} {
		for _, rendered := range []string{plain.Stdout, everything.Stdout} {
			// The namespace enforces the restricted Pod Security level.
			must(t, "", rendered, harness.Program("vapmirror"), "check", "config/install/namespace.yaml", "-",
				"--kubernetes-version", version, "--references", "fail", "--ignore-missing-schemas")
		}
	}
	must(t, "", everything.Stdout, harness.Program("vapmirror"), "lint", "-")
	require.Contains(t, template(t, "--set", "replica=3").Stderr, "replica")
	require.NotZero(t, template(t, "--set", "configMapNamespaces={*}").Code)
}

func TestAlerts(t *testing.T) {
	t.Parallel()
	need(t, "promtool")
	must(t, "", "", "promtool", "test", "rules", "test/chart/testdata/alerts_test.yaml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, chartPath+"/files/alerts.yaml"), -1) {
		require.Contains(t, read(t, chartPath+"/files/alerts.yaml"), "runbook.md#"+strings.ToLower(alert[1])+"\n")
		require.Contains(t, read(t, "docs/operate/runbook.md"), "\n### "+alert[1]+"\n")
		require.Contains(t, read(t, "test/chart/testdata/alerts_test.yaml"), "alertname: "+alert[1]+"\n")
	}
}
