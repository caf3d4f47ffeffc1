package publish_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan/publish"
	"github.com/vapmirror/vapmirror/internal/util/slice"
	"github.com/vapmirror/vapmirror/test/harness"
)

func scan(results ...[]report.Result) *report.Report {
	return &report.Report{Command: "scan", Results: slices.Concat(results...), Basis: report.Basis{Time: time.Unix(1000, 0)}}
}

func refused(namespace string, count int, message string) []report.Result {
	results := make([]report.Result, count)
	for i := range results {
		results[i] = report.Result{
			Object:  report.Object{APIVersion: "apps/v1", Kind: "Deployment", Namespace: namespace, Name: fmt.Sprint("web", i)},
			Verdict: report.Reject, Impact: report.ImpactPods, Owner: "shop",
			Findings: []report.Finding{{ID: "f00", Severity: report.SeverityDeny, Impact: report.ImpactPods, Policy: "p", Validation: new(2), Message: message, Hint: "mend it"}},
		}
	}
	return results
}

func installCRDs(t *testing.T, c *harness.Cluster) {
	directory, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Module.Dir}}", "github.com/openreports/reports-api/apis/openreports.io/v1alpha1").Output()
	require.NoError(t, err)
	content, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(directory)), "config", "install.yaml"))
	require.NoError(t, err)
	require.NoError(t, c.ApplyManifests(t.Context(), string(content)))
	require.NoError(t, openreports.Install(c.Scheme()))
	require.NoError(t, harness.Eventually(t.Context(), func() error {
		_, err := publish.Reports(t.Context(), c.Config, scan(), publish.Installed)
		return err
	}))
}

// versions returns the resourceVersion of every Report and ClusterReport.
func versions(t *testing.T, c *harness.Cluster) map[string]string {
	found := map[string]string{}
	for _, kind := range []string{"ReportList", "ClusterReportList"} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(openreports.SchemeGroupVersion.WithKind(kind))
		require.NoError(t, harness.Eventually(t.Context(), func() error { return c.List(t.Context(), list) }))
		for _, item := range list.Items {
			found[path.Join(item.Namespace, item.Name)] = item.ResourceVersion
		}
	}
	return found
}

func TestReports(t *testing.T) {
	ctx := t.Context()
	c, err := harness.Start(ctx, harness.Options{WithoutCRDs: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Stop()) })
	for _, namespace := range []string{"a", "b", "leaving"} {
		require.NoError(t, c.CreateNamespace(ctx, namespace))
	}
	_, err = publish.Reports(ctx, c.Config, scan(), publish.Installed)
	require.ErrorContains(t, err, "install the OpenReports CRDs")
	installCRDs(t, c)

	run := func(t *testing.T, r *report.Report) publish.Outcome {
		outcome, err := publish.Reports(ctx, c.Config, r, publish.Installed)
		require.NoError(t, err)
		return outcome
	}
	step := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) { run(t, scan()); test(t) })
	}

	step("says what the scan says", func(t *testing.T) {
		results := refused("a", 7, "no")
		for i, severity := range []report.Severity{report.SeverityDeny, report.SeverityWarn, report.SeverityAudit, report.SeverityError, report.SeverityInfo} {
			results[i].Findings[0].Severity = severity
		}
		results[5].Verdict, results[5].Findings = report.Error, nil
		results[6].Findings[0].Severity = report.SeverityInfo
		results[6].Findings[0].Waiver = &report.Waiver{Owner: "shop", Until: time.Unix(2000, 0), Severity: report.SeverityDeny}
		assert.Equal(t, publish.Outcome{Written: 2}, run(t, scan(results, refused("", 1, "no"))))
		assert.Contains(t, versions(t, c), "vapmirror-1")
		var got openreports.Report
		require.NoError(t, c.Get(ctx, client.ObjectKey{Namespace: "a", Name: "vapmirror-1"}, &got))
		assert.Equal(t, "vapmirror", got.Labels["app.kubernetes.io/managed-by"])
		assert.Equal(t, openreports.ReportSummary{Fail: 1, Warn: 2, Error: 2, Skip: 1}, got.Summary)
		assert.Equal(t, openreports.ReportResult{
			Source: "vapmirror", Policy: "p", Rule: "p/2", Result: "fail", Scored: true, Description: "no", Timestamp: metav1.Timestamp{Seconds: 1000},
			Subjects:   []corev1.ObjectReference{{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "a", Name: "web0"}},
			Properties: map[string]string{"id": "f00", "resultID": "f00-vapmirror-1", "impact": "pods", "owner": "shop", "fix": "mend it", "origin": "installed"},
		}, got.Results[0])
	})

	step("splits, writes only changes, and shrinks", func(t *testing.T) {
		r := scan(refused("a", 2001, "bad \xff byte"), refused("b", 100, strings.Repeat("é", 1<<16)))
		assert.Equal(t, publish.Outcome{Written: 5}, run(t, r))
		before := versions(t, c)
		slices.Reverse(r.Results)
		r.Basis.Time = time.Now()
		assert.Equal(t, publish.Outcome{Unchanged: 5}, run(t, r))
		assert.Equal(t, before, versions(t, c))
		assert.Equal(t, publish.Outcome{Written: 1, Removed: 4}, run(t, scan(refused("a", 1, "no"))))
		assert.Len(t, versions(t, c), 1)
	})

	step("pages through many reports", func(t *testing.T) {
		for i := range 60 {
			require.NoError(t, c.Create(ctx, &openreports.Report{ObjectMeta: metav1.ObjectMeta{
				Namespace: "a", Name: fmt.Sprint("vapmirror-", i+1), Labels: map[string]string{"app.kubernetes.io/managed-by": "vapmirror"},
			}}))
		}
		assert.Equal(t, publish.Outcome{Removed: 60}, run(t, scan()))
	})

	step("leaves the last reports after an incomplete or a what-if scan", func(t *testing.T) {
		run(t, scan(refused("a", 1, "no")))
		before := versions(t, c)
		incomplete, whatIf := scan(refused("b", 1, "no")), scan()
		incomplete.Record(report.Gap{Grade: report.NotChecked, What: "pods", Reason: "forbidden"})
		whatIf.Basis.WhatIf = "an outage"
		for _, r := range []*report.Report{incomplete, whatIf} {
			_, err := publish.Reports(ctx, c.Config, r, publish.Installed)
			assert.ErrorContains(t, err, "the last reports are left alone")
		}
		assert.Equal(t, before, versions(t, c))
	})

	step("stays in the scanned namespace, with rights only there", func(t *testing.T) {
		run(t, scan(refused("a", 1001, "no"), refused("b", 1, "no"), refused("", 1, "no")))
		kubeconfig, err := c.AddUser("team")
		require.NoError(t, err)
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		require.NoError(t, err)
		require.NoError(t, c.ApplyManifests(ctx, `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: a, name: publish}
rules: [{apiGroups: [openreports.io], resources: [reports], verbs: [list, create, update, delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: a, name: publish}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: publish}
subjects: [{kind: User, name: team}]`))
		r := scan(refused("a", 1, "no"), refused("", 2, "no"))
		r.Basis.Namespace = "a"
		var outcome publish.Outcome
		require.NoError(t, harness.Eventually(ctx, func() (err error) {
			outcome, err = publish.Reports(ctx, config, r, publish.Installed)
			return err
		}))
		assert.Equal(t, publish.Outcome{Written: 1, Removed: 1}, outcome)
		assert.Len(t, versions(t, c), 3)
	})

	step("shards leave each other alone, and clear up after another number of shards", func(t *testing.T) {
		publishAll := func(count int) {
			for index := range count {
				own := slice.Slice{Index: index, Count: count}
				r := scan(refused("a", 1, "no"), refused("b", 1, "no"))
				r.Results = slices.DeleteFunc(r.Results, func(result report.Result) bool { return !own.Has(result.Namespace) })
				r.Results, r.Basis.Slice = append(r.Results, refused("", 1, "no")...), own
				run(t, r)
			}
		}
		names := func() []string { return slices.Collect(maps.Keys(versions(t, c))) }
		publishAll(3)
		assert.ElementsMatch(t, []string{"a/vapmirror-1", "b/vapmirror-1", "vapmirror-1", "vapmirror-shard1-1", "vapmirror-shard2-1"}, names())
		publishAll(2)
		assert.ElementsMatch(t, []string{"a/vapmirror-1", "b/vapmirror-1", "vapmirror-1", "vapmirror-shard1-1"}, names())
		assert.Equal(t, publish.Outcome{Removed: 4}, run(t, scan()))
	})

	step("skips deleted namespaces", func(t *testing.T) {
		require.NoError(t, c.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "leaving"}}))
		assert.Equal(t, publish.Outcome{Written: 1, SkippedNamespaces: []string{"gone", "leaving"}},
			run(t, scan(refused("gone", 1, "no"), refused("leaving", 1, "no"), refused("b", 1, "no"))))
	})

	step("leaves the reports of others, and removes nothing after a failed write", func(t *testing.T) {
		run(t, scan(refused("", 1, "no")))
		for _, other := range []metav1.ObjectMeta{
			{Namespace: "a", Name: "vapmirror-1"},
			{Namespace: "a", Name: "a-copy", Labels: map[string]string{"app.kubernetes.io/managed-by": "vapmirror"}},
		} {
			require.NoError(t, c.Create(ctx, &openreports.Report{ObjectMeta: other}))
		}
		before := versions(t, c)
		outcome, err := publish.Reports(ctx, c.Config, scan(refused("a", 1, "no"), refused("b", 1, "no")), publish.Installed)
		assert.ErrorContains(t, err, "writing Report a/vapmirror-1: it exists without the label")
		assert.Equal(t, publish.Outcome{Written: 1}, outcome)
		assert.Subset(t, versions(t, c), before)
		assert.Equal(t, publish.Outcome{Removed: 2}, run(t, scan()))
		delete(before, "vapmirror-1")
		assert.Equal(t, before, versions(t, c))
	})
}
