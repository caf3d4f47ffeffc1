package e2e

import (
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

func TestFleet(t *testing.T) {
	t.Parallel()
	config := clientcmdapi.NewConfig()
	for _, name := range []string{"eu", "us"} {
		c := startCluster(t, harness.Options{})
		own, err := clientcmd.LoadFromFile(c.Kubeconfig)
		require.NoError(t, err)
		current := own.Contexts[own.CurrentContext]
		config.Clusters[name], config.AuthInfos[name] = own.Clusters[current.Cluster], own.AuthInfos[current.AuthInfo]
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
		require.NoError(t, c.CreateNamespace(t.Context(), "shop"))
		require.NoError(t, c.Create(t.Context(), harness.Deployment("shop", "web", "", 1)))
	}
	stopped := httptest.NewTLSServer(nil)
	stopped.Close()
	config.Clusters["down"] = &clientcmdapi.Cluster{Server: stopped.URL}
	config.Contexts["down"] = &clientcmdapi.Context{Cluster: "down", AuthInfo: "eu"}
	config.Contexts["eu-again"] = config.Contexts["eu"]
	folder := t.TempDir()
	kubeconfig, baseline, snapshot := filepath.Join(folder, "kubeconfig"), filepath.Join(folder, "eu.json"), filepath.Join(folder, "us.snapshot")
	require.NoError(t, clientcmd.WriteToFile(*config, kubeconfig))
	rule := readFile(t, filepath.Join(harness.Root(), nodeClassRule))
	scan := func(args ...string) []string {
		return append([]string{"scan", "-p", "-", "--half", "self-contained"}, args...)
	}

	fleet, code := runReport(t, kubeconfig, rule, scan("--contexts", "eu,us,down")...)
	require.Equal(t, report.ExitUndecided, code)
	require.Len(t, fleet.Results, 2)
	require.Equal(t, []string{"eu", "us"}, []string{fleet.Results[0].Cluster, fleet.Results[1].Cluster})
	require.NotEqual(t, fleet.Results[0].Findings[0].ID, fleet.Results[1].Findings[0].ID)
	require.Len(t, fleet.Coverage().NotChecked, 1)
	require.Equal(t, "cluster down", fleet.Coverage().NotChecked[0].What)

	t.Log("one cluster's baseline excuses only that cluster")
	require.Equal(t, report.ExitRejected, vapmirror(t, kubeconfig, rule, scan("--context", "eu", "-o", "json="+baseline)...).Code)
	fleet, code = runReport(t, kubeconfig, rule, scan("--contexts", "eu,us", "--baseline", baseline)...)
	require.Equal(t, report.ExitRejected, code)
	require.Equal(t, []report.Novelty{report.Unchanged, report.New}, []report.Novelty{fleet.Results[0].Findings[0].Baseline, fleet.Results[1].Findings[0].Baseline})

	t.Log("a snapshot keeps its cluster's name, and no cluster is counted twice")
	require.Zero(t, vapmirror(t, kubeconfig, "", "snapshot", "--objects", "--context", "us", snapshot).Code)
	saved, _ := runReport(t, "", rule, scan("--state", snapshot)...)
	require.Equal(t, "us", saved.Basis.Cluster)
	twice := vapmirror(t, kubeconfig, rule, scan("--contexts", "eu,eu-again")...)
	require.Equal(t, report.ExitUndecided, twice.Code)
	require.Contains(t, twice.Stderr, "eu and eu-again are one cluster")
}
