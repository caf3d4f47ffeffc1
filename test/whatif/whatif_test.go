// Package whatif compares what-ifs with scans of a cluster in which the change was really made.
package whatif_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/scan"
	"github.com/vapmirror/vapmirror/internal/scan/whatif"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

func TestMain(m *testing.M) { seeded.Run(m, 100) }

var (
	today  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	images = []string{"a", "b", "c", "d"}
)

// world is a cluster with a rule and its list.
type world struct {
	list    string
	entries []string
	// kept is the entry that a freeze spares, and waived is the workload whose waiver ends in ten days.
	kept, waived string
	frozen       bool
	now          time.Time
	objects      []string
}

func drawWorld(t *rapid.T) world {
	image := rapid.SampledFrom(images)
	w := world{
		list: rapid.SampledFrom([]string{"Allowlist", "Allowlist", "Denylist"}).Draw(t, "list"), now: today,
		entries: rapid.SliceOfNDistinct(image, 1, 4, rapid.ID).Draw(t, "entries"), waived: fmt.Sprint("w", rapid.IntRange(0, 3).Draw(t, "waived")),
	}
	if w.list == "Allowlist" {
		w.kept = image.Draw(t, "kept")
	}
	spec := func() string {
		return fmt.Sprintf("{hostPID: %t, containers: [{name: one, image: %s}, {name: two, image: %s}]}",
			rapid.IntRange(0, 3).Draw(t, "hostPID") == 0, image.Draw(t, "image"), image.Draw(t, "image"))
	}
	for i := range rapid.IntRange(1, 6).Draw(t, "workloads") {
		meta := fmt.Sprintf("name: w%d, namespace: n%d", i, i%3)
		owner := fmt.Sprintf("{apiVersion: apps/v1, kind: DaemonSet, name: w%d, controller: true}", i)
		if rapid.IntRange(0, 3).Draw(t, "owner") == 0 { // One owner's Pods may lie in several slices.
			owner = "{apiVersion: v1, kind: Node, name: node, controller: true}"
		}
		w.objects = append(w.objects, fmt.Sprintf("{apiVersion: apps/v1, kind: DaemonSet, metadata: {%s}, spec: {template: {spec: %s}}}", meta, spec()))
		if rapid.Bool().Draw(t, "runs") {
			w.objects = append(w.objects, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {%s, ownerReferences: [%s]}, spec: %s}", meta, owner, spec()))
		}
	}
	return w
}

func (w world) scanner(t *rapid.T) func(scan.Options) *report.Report {
	var entries []string
	for _, key := range w.entries {
		if !w.frozen || w.list == "Denylist" || key == w.kept {
			entries = append(entries, key+": {}")
		}
	}
	validUntil, keep := w.now.Add(time.Hour), ""
	if w.frozen {
		validUntil = w.now
	}
	if w.kept != "" {
		keep = ", keep: {" + w.kept + ": true}"
	}
	given := fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: r}
spec:
  match: {workloads: true}
  selfContained: [{expression: "!variables.podSpec.?hostPID.orValue(false)", message: hostPID}]
  lookups: [{name: image, keys: "variables.podSpec.containers.map(c, c.image)", mirror: m, list: %[1]s}]
---
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: r}
spec: {rule: r, entries: [{kind: DaemonSet, namespace: n0, name: %[2]s, until: "2030-01-11", owner: ann, reason: later}]}
---
{apiVersion: vapmirror.io/v1alpha1, kind: %[1]s, metadata: {name: m}, spec: {validUntil: %[3]q, narrowed: %[4]t, entries: {%[5]s}%[6]s}}
`, w.list, w.waived, validUntil.Format(time.RFC3339), w.frozen, strings.Join(entries, ", "), keep)
	state, err := cluster.FromDocuments(manifest.Parse("state", []byte(strings.Join(w.objects, "\n---\n"))), w.now)
	require.NoError(t, err)
	rules, others, err := rule.Extract(manifest.Parse("given", []byte(given)), kinds.Newest)
	require.NoError(t, err)
	evaluator, err := preflight.New(t.Context(), preflight.Options{State: state, Rules: rules, Documents: others})
	require.NoError(t, err)
	return func(options scan.Options) *report.Report {
		result, err := scan.Run(t.Context(), evaluator, options)
		require.NoError(t, err)
		return result
	}
}

func asJSON(t *rapid.T, r *report.Report) string {
	var text strings.Builder
	r.Identify()
	require.NoError(t, report.WriteJSON(&text, r))
	return text.String()
}

// refusalsOf names each refusal by its workload, its policy and its key. One of a request also stands for what runs with its key.
func refusalsOf(results []report.Result) (requests, all sets.Set[string]) {
	requests, all = sets.New[string](), sets.New[string]()
	for _, result := range results {
		for _, f := range result.Findings {
			name := fmt.Sprint(result.Object, " ", f.Policy, " ", f.Subject)
			if f.Severity == report.SeverityDeny {
				all.Insert(name)
			}
			if f.Severity == report.SeverityDeny && !f.Running {
				requests.Insert(name)
			}
		}
	}
	return requests, all
}

// TestAWhatIfIsTheDifferenceOfTwoScans makes the change for real, and scans before and after it.
func TestAWhatIfIsTheDifferenceOfTwoScans(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := drawWorld(t)
		after, question := before, whatif.WhatIf{}
		switch rapid.IntRange(0, 2).Draw(t, "question") {
		case 0:
			question.Withdraw, after.entries = before.entries[:1], before.entries[1:]
			if after.kept == before.entries[0] {
				after.kept = ""
			}
		case 1:
			question.Outage, after.frozen = true, true
		default:
			question.At, after.now = today.AddDate(0, 0, 30), today.AddDate(0, 0, 30)
		}
		scanBefore := before.scanner(t)
		answer := scanBefore(scan.Options{WhatIf: question})
		requestsBefore, allBefore := refusalsOf(scanBefore(scan.Options{}).Results)
		requestsAfter, allAfter := refusalsOf(after.scanner(t)(scan.Options{}).Results)
		if question.Outage { // A freeze stops nothing that runs, and hides it from a scan.
			allAfter = requestsAfter.Union(allBefore.Difference(requestsBefore))
		}
		_, caused := refusalsOf(answer.Results)
		_, anyway := refusalsOf(answer.Anyway)
		_, lifted := refusalsOf(answer.Lifted)
		require.Equal(t, allAfter.Difference(allBefore).Union(requestsAfter.Difference(requestsBefore)), caused)
		require.Equal(t, allBefore.Intersection(allAfter), anyway)
		require.Equal(t, allBefore.Difference(allAfter), lifted)
		require.Equal(t, min(len(caused), report.ExitRejected), answer.ExitCode())

		var merger scan.Merger
		for index := range 2 {
			part, err := report.Read(strings.NewReader(asJSON(t, scanBefore(scan.Options{WhatIf: question, Slice: slice.Slice{Index: index, Count: 2}}))))
			require.NoError(t, err)
			require.NoError(t, merger.Add(part))
		}
		merged, err := merger.Report()
		require.NoError(t, err)
		require.Equal(t, asJSON(t, answer), asJSON(t, merged))
	})
}
