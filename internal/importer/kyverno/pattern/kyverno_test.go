package pattern

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	objectCount = flag.Int("objects", 0, "compare converted patterns with the kyverno on PATH, on this many objects")
	seed        = flag.Uint64("seed", 1, "the seed of those patterns and objects")
)

// One call of the CLI takes a batch. Within it, each group of objects has rules of its own.
const (
	groupsInBatch  = 20
	objectsInGroup = 50
	rulesInGroup   = 5
)

// trial is one rule on one object.
type trial struct{ rule, object string }

type expectation struct {
	admitted bool
	// story is what a reader needs in order to repeat the trial.
	story string
}

// TestAgreesWithKyverno runs on demand: go test ./internal/importer/kyverno/pattern -run Kyverno -objects 10000 -v.
func TestAgreesWithKyverno(t *testing.T) {
	if *objectCount == 0 {
		t.Skip("give -objects")
	}
	requireKyverno(t)
	for batch := 0; batch*groupsInBatch*objectsInGroup < *objectCount; batch++ {
		t.Run(strconv.Itoa(batch), func(t *testing.T) {
			t.Parallel()
			compareBatch(t, rand.New(rand.NewPCG(*seed, uint64(batch))))
		})
	}
}

func compareBatch(t *testing.T, random *rand.Rand) {
	rules, objects, expected := makeBatch(t, random)
	answers, results, differing := askKyverno(t, rules, objects), map[string]int{}, map[string]bool{}
	for asked, ours := range expected {
		theirs := answers[asked]
		require.Contains(t, []string{"pass", "skip", "fail", "error"}, theirs, "Kyverno has no result for %v", asked)
		results[theirs]++
		if ours.admitted != (theirs == "pass" || theirs == "skip") && !differing[asked.rule] {
			differing[asked.rule] = true
			t.Errorf("Kyverno says %s, and the CEL %t\n%s", theirs, ours.admitted, ours.story)
		}
	}
	t.Logf("%d objects, %d rules: %v", len(objects), len(rules), results)
	assert.NotZero(t, results["pass"]*results["skip"]*results["fail"])
}

func requireKyverno(t *testing.T) {
	if _, err := exec.LookPath("kyverno"); err != nil {
		t.Skip("there is no kyverno on PATH")
	}
	output, err := exec.CommandContext(t.Context(), "kyverno", "version").Output()
	require.NoError(t, err)
	t.Log(string(output))
	if version := regexp.MustCompile(`Version: v?1\.(\d+)`).FindSubmatch(output); version != nil {
		if minor, _ := strconv.Atoi(string(version[1])); minor > 19 {
			t.Skip("Kyverno runs no ClusterPolicy after 1.19")
		}
	}
}

func makeBatch(t *testing.T, random *rand.Rand) (rules, objects []any, expected map[trial]expectation) {
	expected = map[trial]expectation{}
	for group := range groupsInBatch {
		g := generator{Rand: random, typed: group%2 == 0}
		sample, kind, target := sampleWidget, "Widget", Target{Root: "object", Shape: pick(g, []Shape{{}, ShapeOf()}), Element: true}
		if g.typed {
			sample, kind, target.Shape = samplePod, "Pod", podShape
		}
		original, members := decode(t, sample).(map[string]any), map[string]map[string]any{}
		for i := range objectsInGroup {
			name := fmt.Sprintf("g%d-%d", group, i)
			members[name] = g.object(t, original, name)
			objects = append(objects, members[name])
		}
		for i := range rulesInGroup {
			validate, source := g.rule(t, original, target)
			name, program := fmt.Sprintf("g%d-%d", group, i), compile(t, source)
			match := map[string]any{"resources": map[string]any{"kinds": []string{kind}, "names": []string{fmt.Sprintf("g%d-*", group)}}}
			rules = append(rules, map[string]any{"name": name, "match": map[string]any{"any": []any{match}}, "validate": validate})
			for objectName, object := range members {
				story := toJSON(t, validate) + toJSON(t, object)
				expected[trial{name, objectName}] = expectation{admits(t, program, object, story), story}
			}
		}
	}
	return rules, objects, expected
}

// rule returns a rule's validate and its CEL. It passes over patterns that are refused, or that no object can change.
func (g generator) rule(t *testing.T, sample map[string]any, target Target) (validate map[string]any, source string) {
	for {
		var patterns []any
		for range pick(g, []int{1, 1, 1, 2, 3}) {
			patterns = append(patterns, g.pattern(sample, 0))
		}
		validate = map[string]any{"anyPattern": patterns}
		source, err := target.AnyPattern(patterns)
		if len(patterns) == 1 && g.IntN(5) > 0 {
			validate = map[string]any{"pattern": patterns[0]}
			source, err = target.Pattern(patterns[0])
		}
		if err != nil {
			require.ErrorAs(t, err, new(*Fault))
		} else if source != "true" && source != "false" || g.IntN(10) == 0 {
			return validate, source
		}
	}
}

// admits takes an error for a refusal, as the API server does, but only the one error that the CEL is meant to raise.
func admits(t *testing.T, program cel.Program, object any, story string) bool {
	result, _, err := program.Eval(map[string]any{"object": object})
	if err != nil {
		require.ErrorContains(t, err, "unsupported index type 'string' in list", story)
		return false
	}
	return result.Value().(bool)
}

func askKyverno(t *testing.T, rules, objects []any) map[trial]string {
	folder := t.TempDir()
	policy := map[string]any{
		"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "spec": map[string]any{"rules": rules},
		"metadata": map[string]any{"name": "patterns", "annotations": map[string]string{"pod-policies.kyverno.io/autogen-controllers": "none"}},
	}
	var documents []string
	for _, object := range objects {
		documents = append(documents, toJSON(t, object))
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "policy.yaml"), []byte(toJSON(t, policy)), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "objects.yaml"), []byte(strings.Join(documents, "---\n")), 0o600))

	command := exec.CommandContext(t.Context(), "kyverno", "apply", "policy.yaml", "--resource", "objects.yaml", "--policy-report", "--output-format", "json")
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
	answers := map[trial]string{}
	for _, result := range report.Results {
		for _, resource := range result.Resources {
			answers[trial{result.Rule, resource.Name}] = result.Result
		}
	}
	return answers
}
