package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

// BenchmarkWriteUnderWaivers compares writes under both halves of a rule that has 1,000 waivers with a write under the same rule alone.
func BenchmarkWriteUnderWaivers(b *testing.B) {
	cluster, err := harness.Start(b.Context(), harness.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, cluster.Stop()) })
	var writes []client.Object
	for size, count := range map[int]int{10: 0, 11: 1000} { // The size of a list only gives its rule a name.
		passing := installList(b, cluster, nodeClasses, size)
		name := passing.GetNamespace()
		files := nodeClasses.rule(name) + "  selfContained: [{expression: size(variables.keys) > 0, message: no class}]\n"
		if count > 0 {
			files += waiversOf(name, count)
		}
		require.NoError(b, cluster.InstallRule(b.Context(), save(b, name+".yaml", []byte(files)), "--namespaces", name))
		if awaitVerdicts(b, cluster, passing, nodeClasses.workload(name, "")); count == 0 {
			writes = append([]client.Object{passing}, writes...)
			continue
		}
		waived := harness.Deployment(name, "service-500", "", 0)
		awaitVerdicts(b, cluster, waived, nodeClasses.workload(name, ""))
		writes = append(writes, passing, waived)
	}
	seconds := timeWrites(b, cluster, 500, writes)
	b.ReportMetric(seconds[0]*1000, "ms/none")
	ratio(b, "passing/none", seconds[1], seconds[0])
	ratio(b, "waived/none", seconds[2], seconds[0])
}

func waiversOf(rule string, count int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "---\napiVersion: vapmirror.io/v1alpha1\nkind: Waivers\nmetadata: {name: legacy}\nspec:\n  rule: %s\n  entries:\n", rule)
	for i := range count {
		fmt.Fprintf(&text, "  - {kind: Deployment, namespace: %s, name: service-%d, until: 2099-01-01, owner: team-%d, reason: Old}\n", rule, i, i%40)
	}
	return text.String()
}
