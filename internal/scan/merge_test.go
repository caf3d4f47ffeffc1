package scan_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

func TestMain(m *testing.M) { seeded.Run(m, 150) }

const installed = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}
    resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE], resources: [pods, replicasets, clusterroles]}]
  validations:
  - {expression: "object.metadata.labels.team == 'good'", messageExpression: "object.metadata.name + ' is ' + object.metadata.labels.team"}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}}
`

// drawState writes objects that own each other at random, across scopes and in cycles.
func drawState(t *rapid.T) string {
	kind := rapid.SampledFrom([]string{
		"apiVersion: v1, kind: Pod", "apiVersion: apps/v1, kind: ReplicaSet", "apiVersion: apps/v1, kind: Deployment", "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole",
	})
	name := rapid.SampledFrom([]string{"one", "two"})
	state := []string{installed}
	for i := range 8 { // The state lacks the others.
		state = append(state, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: n%d}}", i))
	}
	for range rapid.IntRange(5, 30).Draw(t, "objects") {
		own, namespace, owner := kind.Draw(t, "kind"), fmt.Sprint("n", rapid.IntRange(0, 12).Draw(t, "namespace")), ""
		if strings.HasSuffix(own, "ClusterRole") {
			namespace = "''"
		}
		if rapid.IntRange(0, 3).Draw(t, "owned") > 0 {
			owner = fmt.Sprintf("{%s, name: %s, controller: true}", kind.Draw(t, "owner's kind"), name.Draw(t, "owner"))
		}
		spec := ""
		if strings.HasSuffix(own, "Pod") {
			spec = "spec: {containers: [{name: c}]}"
		} else if strings.Contains(own, "apps/") {
			spec = "spec: {template: {spec: {containers: [{name: c}]}}}"
		}
		state = append(state, fmt.Sprintf("{%s, metadata: {name: %s, namespace: %s, labels: {team: %s}, ownerReferences: [%s]}, %s}",
			own, name.Draw(t, "name"), namespace, rapid.SampledFrom([]string{"red", "blue", "good"}).Draw(t, "team"), owner, spec))
	}
	return strings.Join(state, "\n---\n")
}

func asJSON(t require.TestingT, r *report.Report) string {
	var text bytes.Buffer
	r.Identify()
	require.NoError(t, report.WriteJSON(&text, r))
	return text.String()
}

func TestSlicesMergeIntoOneScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		state, err := cluster.FromDocuments(manifest.Parse("state", []byte(drawState(t))), time.Unix(0, 0))
		require.NoError(t, err)
		evaluator, err := preflight.New(t.Context(), preflight.Options{State: state})
		require.NoError(t, err)
		run := func(own slice.Slice) string {
			result, err := scan.Run(t.Context(), evaluator, scan.Options{Slice: own, OwnerLabel: "team"})
			require.NoError(t, err)
			return asJSON(t, result)
		}
		var merger scan.Merger
		count := rapid.IntRange(1, 5).Draw(t, "shards")
		for _, index := range rapid.Permutation([]int{0, 1, 2, 3, 4}[:count]).Draw(t, "order") {
			part, err := report.Read(strings.NewReader(run(slice.Slice{Index: index, Count: count})))
			require.NoError(t, err)
			require.NoError(t, merger.Add(part))
		}
		merged, err := merger.Report()
		require.NoError(t, err)
		require.Equal(t, run(slice.Slice{}), asJSON(t, merged))
	})
}
