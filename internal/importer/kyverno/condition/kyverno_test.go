package condition

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	ruleCount = flag.Int("rules", 0, "compare this many converted conditions with the kyverno on PATH")
	seed      = flag.Uint64("seed", 1, "the seed of those conditions")
)

var (
	paths = []string{
		"metadata.annotations.a", "metadata.annotations.b", "metadata.namespace", "spec.priority", "spec.hostPID", "spec.nodeSelector",
		"spec.containers[0].args", "spec.containers[0].command", "spec.containers[1].image", "spec.containers[0].args[1]",
		"spec.containers[].args[]", "spec.initContainers[].image", "spec.[initContainers, containers][].image",
		"spec.containers[].ports[].containerPort", "spec.later", "spec.laters[].name",
	}
	fallbacks = []string{"", "", "", " || ''", " || 'a'", " || `[]`", " || `0`", " || `false`"}
	constants = []any{
		"", "a", "b*", "?*", "1", "1000m", "1Gi", "60s", "1-80", `["a","b"]`, 0, 1, 80, true, false,
		[]any{}, []any{"a"}, []any{"a", "b*"}, []any{"", "c"}, []any{80, true}, []any{"a", "bc", "1"},
	}
)

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// sharedOperators leaves out NotEquals for a Kyverno before 1.19, to which a quantity differs from no other text.
func sharedOperators(t *testing.T) []string {
	version, err := exec.CommandContext(t.Context(), "kyverno", "version").Output()
	require.NoError(t, err)
	isOlder := regexp.MustCompile(`Version: v?1\.1[0-8]\.`).Match(version)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(operators)), func(name string) bool { return isOlder && strings.HasPrefix(name, "NotEqual") })
}

func randomCondition(random *rand.Rand, names []string) map[string]any {
	operand := func(isPath bool) any {
		if isPath {
			return "{{ request.object." + pick(random, paths) + pick(random, fallbacks) + " }}"
		}
		return pick(random, constants)
	}
	form := random.IntN(5)
	return map[string]any{"key": operand(form > 0), "value": operand(form < 2), "operator": pick(random, names)}
}

// TestAgreesWithKyverno runs on demand: go test ./internal/importer/kyverno/condition -run Kyverno -rules 500.
func TestAgreesWithKyverno(t *testing.T) {
	if _, err := exec.LookPath("kyverno"); err != nil || *ruleCount == 0 {
		t.Skip("give -rules, and have a kyverno of 1.19 or older on PATH")
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	names := sharedOperators(t)
	var rules []any
	ours, stories := map[string]string{}, map[string]string{}
	for len(rules) < *ruleCount {
		conditions := map[string][]any{}
		for range pick(random, []int{1, 1, 1, 1, 3}) {
			group := pick(random, []string{"any", "all"})
			conditions[group] = append(conditions[group], randomCondition(random, names))
		}
		data, err := json.Marshal(conditions)
		require.NoError(t, err)
		outcome, err := Convert(data, "conditions", podScope())
		if err != nil {
			continue
		}
		name := fmt.Sprint("r", len(rules))
		rules = append(rules, map[string]any{
			"name": name, "match": map[string]any{"resources": map[string]any{"kinds": []string{"Pod"}}},
			"validate": map[string]any{"deny": map[string]any{"conditions": conditions}},
		})
		for pod, result := range judge(t, outcome) {
			ours[name+" "+pod], stories[name+" "+pod] = result, fmt.Sprintf("%s on %s", data, pod)
		}
	}
	theirs, counts := askKyverno(t, rules), map[string]int{}
	for _, trial := range slices.Sorted(maps.Keys(ours)) {
		counts[theirs[trial]]++
		if theirs[trial] != ours[trial] {
			t.Errorf("Kyverno says %q and the CEL %q of %s", theirs[trial], ours[trial], stories[trial])
		}
	}
	t.Log(counts)
	assert.NotZero(t, counts["pass"]*counts["fail"]*counts["error"])
}

func askKyverno(t *testing.T, rules []any) map[string]string {
	policy, err := json.Marshal(map[string]any{
		"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "spec": map[string]any{"rules": rules},
		"metadata": map[string]any{"name": "p", "annotations": map[string]string{"pod-policies.kyverno.io/autogen-controllers": "none"}},
	})
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "policy.yaml"), policy, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "pods.yaml"), []byte(strings.Join(pods, "\n---\n")), 0o600))
	command := exec.CommandContext(t.Context(), "kyverno", "apply", "policy.yaml", "--resource", "pods.yaml", "--policy-report", "--output-format", "json")
	var stderr bytes.Buffer
	command.Dir, command.Stderr, command.Env = folder, &stderr, append(os.Environ(), "KUBECONFIG="+os.DevNull)
	output, _ := command.Output() // It exits with 1 if any object fails.
	var report struct {
		Results []struct {
			Rule, Result string
			Resources    []struct{ Name string }
		}
	}
	start := max(bytes.Index(output, []byte(`{"kind"`)), 0)
	require.NoError(t, json.NewDecoder(bytes.NewReader(output[start:])).Decode(&report), "%.2000s\n%.2000s", output, stderr.Bytes())
	answers := map[string]string{}
	for _, result := range report.Results {
		answers[result.Rule+" "+result.Resources[0].Name] = result.Result
	}
	return answers
}
