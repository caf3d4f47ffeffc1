package chart

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

// The hook is an immutable ConfigMap, since Helm would wait for a Job's Pod and there is no node to run it.
const hookedTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: hook
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
immutable: true
data: {version: "{{ .Values.hook }}"}
---
apiVersion: batch/v1
kind: Job
metadata: {name: plain}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: app, image: "app:{{ .Values.plain }}"}]}
`

func TestCheckForetellsAnUpgrade(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	cluster, err := harness.Start(t.Context(), harness.Options{WithoutCRDs: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Stop()) })
	chart := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: hooked, version: 1.0.0}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(chart, "templates", "all.yaml"), []byte(hookedTemplate), 0o600))
	must(t, cluster.Kubeconfig, "", "helm", "install", "app", chart, "--set", "hook=1,plain=1")

	upgrade := func(values string) (check, helm harness.Outcome) {
		rendered := must(t, "", "", "helm", "template", "app", chart, "--set", values)
		check = try(t, cluster.Kubeconfig, rendered, harness.Program("vapmirror"), "check", "--cluster", "--apply", "server", "-")
		return check, try(t, cluster.Kubeconfig, "", "helm", "upgrade", "app", chart, "--set", values)
	}
	check, helm := upgrade("hook=2,plain=1")
	require.Zero(t, check.Code, check.Stdout+check.Stderr)
	require.Zero(t, helm.Code, helm.Stderr)

	check, helm = upgrade("hook=3,plain=2")
	require.Equal(t, 1, check.Code, check.Stdout+check.Stderr)
	require.Contains(t, check.Stdout, "field is immutable; it differs in spec.template.spec.containers[0].image")
	require.Contains(t, helm.Stderr, "field is immutable")
}
