package publish_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan/publish"
	"github.com/vapmirror/vapmirror/internal/util/slice"
	"github.com/vapmirror/vapmirror/test/harness"
)

// job returns a scan of some policies, each of which refuses that many workloads in the namespace.
func job(namespace string, counts map[string]int) *report.Report {
	r := scan()
	for policy, count := range counts {
		r.Basis.PolicyNames = append(r.Basis.PolicyNames, policy)
		for _, result := range refused(namespace, count, "no") {
			result.Findings[0].ID, result.Findings[0].Policy = "", policy
			r.Results = append(r.Results, result)
		}
	}
	return r
}

// published counts the results by policy, as the controller does for its metrics, and checks each Report.
func published(t *testing.T, c *harness.Cluster) map[string]int {
	var reports openreports.ReportList
	var clusterReports openreports.ClusterReportList
	require.NoError(t, c.List(t.Context(), &reports))
	require.NoError(t, c.List(t.Context(), &clusterReports))
	for _, r := range clusterReports.Items {
		reports.Items = append(reports.Items, openreports.Report{Results: r.Results, Summary: r.Summary})
	}
	counts, ids := map[string]int{}, map[string]bool{}
	for _, r := range reports.Items {
		require.NotEmpty(t, r.Results)
		require.LessOrEqual(t, len(r.Results), 1000)
		require.Len(t, r.Results, r.Summary.Fail+r.Summary.Error)
		for _, result := range r.Results {
			require.False(t, ids[result.Properties["resultID"]], "a resultID is repeated")
			ids[result.Properties["resultID"]] = true
			counts[result.Policy]++
		}
	}
	return counts
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestSeveralJobs(t *testing.T) {
	type counts = map[string]int
	ctx := t.Context()
	c, err := harness.Start(ctx, harness.Options{WithoutCRDs: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Stop()) })
	require.NoError(t, c.CreateNamespace(ctx, "a"))
	installCRDs(t, c)

	run := func(t *testing.T, origin publish.Origin, r *report.Report) publish.Outcome {
		outcome, err := publish.Reports(ctx, c.Config, r, origin)
		assert.NoError(t, err)
		return outcome
	}
	step := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, c.DeleteAllOf(ctx, &openreports.Report{}, client.InNamespace("a")))
			require.NoError(t, c.DeleteAllOf(ctx, &openreports.ClusterReport{}))
			test(t)
		})
	}

	step("each replaces its own findings, and then writes nothing", func(t *testing.T) {
		first, second := job("a", counts{"p": 700}), job("a", counts{"q": 700})
		run(t, publish.Files, first)
		assert.Equal(t, publish.Outcome{Written: 2, OtherPolicies: []string{"p"}}, run(t, publish.Files, second))
		before := versions(t, c)
		run(t, publish.Files, first)
		run(t, publish.Files, second)
		assert.Equal(t, before, versions(t, c))
		run(t, publish.Files, job("a", counts{"p": 0}))
		assert.Equal(t, counts{"q": 700}, published(t, c))
		assert.Equal(t, publish.Outcome{Removed: 2}, run(t, publish.Files, job("a", counts{"q.4-shards": 0})), "it is q in another shape")
	})

	step("a scan of the installed policies drops a deleted one, and takes over a candidate", func(t *testing.T) {
		run(t, publish.Installed, job("a", counts{"deleted": 1, "kept": 2}))
		run(t, publish.Files, job("a", counts{"candidate": 3}))
		assert.Equal(t, counts{"deleted": 1, "kept": 2, "candidate": 3}, published(t, c))
		run(t, publish.Installed, job("a", counts{"kept": 2}))
		assert.Equal(t, counts{"kept": 2, "candidate": 3}, published(t, c))
		run(t, publish.Installed, job("a", counts{"candidate": 1}))
		assert.Equal(t, counts{"candidate": 1}, published(t, c))
		run(t, publish.Installed, scan())
		assert.Empty(t, published(t, c))
	})

	step("findings from files end unless they are renewed", func(t *testing.T) {
		onDay := func(day int, origin publish.Origin, own counts) {
			r := job("a", own)
			r.Basis.Time = r.Basis.Time.Add(time.Duration(day) * 24 * time.Hour)
			run(t, origin, r)
		}
		onDay(0, publish.Installed, counts{"installed": 1})
		onDay(0, publish.Files, counts{"weekly": 1, "retired": 1})
		onDay(7, publish.Files, counts{"weekly": 1})
		onDay(14, publish.Files, counts{"other": 0})
		assert.Equal(t, counts{"installed": 1, "weekly": 1, "retired": 1}, published(t, c))
		onDay(15, publish.Files, counts{"other": 0})
		assert.Equal(t, counts{"installed": 1, "weekly": 1}, published(t, c))
	})

	step("an object without a verdict stays so until all its scan's policies have run again", func(t *testing.T) {
		undecided := func(own counts) *report.Report {
			r := job("a", own)
			r.Results = []report.Result{{Object: report.Object{Kind: "Pod", Namespace: "a", Name: "web"}, Verdict: report.Error}}
			return r
		}
		run(t, publish.Files, undecided(counts{"p": 0, "q": 0}))
		assert.Equal(t, publish.Outcome{Unchanged: 1}, run(t, publish.Files, undecided(counts{"p": 0, "q": 0})))
		run(t, publish.Files, job("a", counts{"other": 0}))
		run(t, publish.Installed, job("a", counts{"p": 0}))
		assert.Equal(t, counts{"input": 1}, published(t, c))
		run(t, publish.Files, job("a", counts{"q": 0}))
		assert.Empty(t, published(t, c))

		run(t, publish.Installed, undecided(counts{"p": 0, "q": 0}))
		run(t, publish.Files, job("a", counts{"p": 0}))
		assert.Equal(t, counts{"input": 1}, published(t, c))
		run(t, publish.Installed, scan())
		assert.Empty(t, published(t, c))
	})

	step("results of an earlier release", func(t *testing.T) {
		require.NoError(t, c.Create(ctx, &openreports.Report{
			ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "vapmirror-1", Labels: map[string]string{"app.kubernetes.io/managed-by": "vapmirror"}},
			Results:    []openreports.ReportResult{{Policy: "p", Rule: "p/0", Result: "fail"}, {Policy: "q", Rule: "q/0", Result: "fail"}, {Policy: "input", Rule: "input", Result: "error"}},
		}))
		run(t, publish.Files, job("a", counts{"p": 0}))
		assert.Equal(t, counts{"q": 1}, published(t, c))
		run(t, publish.Installed, scan())
		assert.Empty(t, published(t, c))
	})

	step("jobs with different numbers of shards", func(t *testing.T) {
		publishAll := func(policy string, shards int) {
			for index := range shards {
				r := job("", counts{policy: 1})
				r.Basis.Slice = slice.Slice{Index: index, Count: shards}
				run(t, publish.Files, r)
			}
		}
		publishAll("p", 3)
		publishAll("q", 2)
		assert.Equal(t, counts{"p": 3, "q": 2}, published(t, c))
		publishAll("p", 1)
		assert.Equal(t, counts{"p": 1, "q": 2}, published(t, c))
		assert.Len(t, versions(t, c), 2)
	})

	// The other job publishes after this one has listed the Reports, just before its first write.
	for name, race := range map[string]struct{ before, own, other counts }{
		"creates the Report":      {own: counts{"p": 1}, other: counts{"q": 2}},
		"updates the Report":      {before: counts{"p": 3, "q": 1}, own: counts{"p": 1}, other: counts{"q": 2}},
		"removes the Report":      {before: counts{"q": 1}, own: counts{"p": 1}, other: counts{"q": 0}},
		"adds to an outdated one": {before: counts{"p": 1}, own: counts{"p": 0}, other: counts{"q": 2}},
		"fills the Report":        {before: counts{"p": 1}, own: counts{"p": 2}, other: counts{"q": 1000}},
	} {
		step("another job first "+name, func(t *testing.T) {
			run(t, publish.Files, job("a", race.before))
			config, interfere := rest.CopyConfig(c.Config), sync.OnceFunc(func() { run(t, publish.Files, job("a", race.other)) })
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return transport(func(request *http.Request) (*http.Response, error) {
					if request.Method != http.MethodGet {
						interfere()
					}
					return next.RoundTrip(request)
				})
			})
			_, err := publish.Reports(ctx, config, job("a", race.own), publish.Files)
			require.NoError(t, err)
			got := published(t, c)
			assert.Equal(t, []int{race.own["p"], race.other["q"]}, []int{got["p"], got["q"]})
		})
	}

	step("six jobs at once", func(t *testing.T) {
		for _, count := range []int{200, 3} {
			var jobs sync.WaitGroup
			want := counts{}
			for i := range 6 {
				policy := fmt.Sprint("p", i)
				want[policy] = count + i
				jobs.Go(func() { run(t, publish.Files, job("a", counts{policy: count + i})) })
			}
			jobs.Wait()
			assert.Equal(t, want, published(t, c))
		}
	})

	step("the command", func(t *testing.T) {
		require.NoError(t, c.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "settings"}}))
		command := func(args ...string) string {
			outcome, err := harness.Command(ctx, c.Kubeconfig, "", harness.Program("vapmirror"), slices.Concat([]string{"scan", "--publish", "--report-only", "-n", "a"}, args)...)
			require.NoError(t, err)
			require.Contains(t, outcome.Stderr, "Reports: ")
			return outcome.Stderr
		}
		file := filepath.Join(t.TempDir(), "policy.yaml")
		require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(refusesSettings, "NAME", "candidate")), 0o600))
		require.NoError(t, c.ApplyManifests(ctx, strings.ReplaceAll(refusesSettings, "NAME", "installed")))
		command()
		assert.Contains(t, command("-p", file), "They keep the findings of policies that didn't run: installed.")
		assert.Equal(t, counts{"installed": 1, "candidate": 1}, published(t, c))
		objects, err := harness.Objects(strings.ReplaceAll(refusesSettings, "NAME", "installed"))
		require.NoError(t, err)
		require.NoError(t, c.Delete(ctx, objects[0]))
		command()
		assert.Equal(t, counts{"candidate": 1}, published(t, c))
	})
}

const refusesSettings = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: NAME}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
  validations: [{expression: "object.metadata.name != 'settings'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: NAME}
spec: {policyName: NAME, validationActions: [Deny]}
`
