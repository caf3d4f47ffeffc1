package pattern

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "rewrite testdata/patterns.txt")

var podShape = ShapeOf(schema.GroupVersionKind{Version: "v1", Kind: "Pod"})

func decode(t *testing.T, source string) (value any) {
	text, err := yaml.YAMLToJSON([]byte(source))
	require.NoError(t, err, source)
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

// oldestEnv has the functions of the first version in which policies are stable.
var oldestEnv = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(version.MajorMinor(1, 29)).NewExpressionsEnv().Extend(cel.Variable("object", cel.DynType))
})

func compile(t *testing.T, source string) cel.Program {
	env, err := oldestEnv()
	require.NoError(t, err)
	checked, issues := env.Compile(source)
	require.NoError(t, issues.Err())
	program, err := env.Program(checked)
	require.NoError(t, err, source)
	return program
}

// convert takes a list for an anyPattern.
func convert(target Target, pattern any) (string, error) {
	if list, isList := pattern.([]any); isList {
		return target.AnyPattern(list)
	}
	return target.Pattern(pattern)
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct{ why, pattern, admitted, refused string }{
		{"a missing field counts as 0", `{a: "<5"}`, `[{}, {a: null}, {a: 4}, {a: 4999m}, {a: 4.9}]`, `[{a: 5}, {a: x}, {a: true}, {a: 4.9999999}, {a: {}}]`},
		{"! needs the field", `{a: "!x"}`, `[{a: z}, {a: 1}, {a: false}, {a: "!x"}]`, `[{}, {a: null}, {a: x}, {a: {}}]`},
		{"a plain * takes anything but null", `{a: "*"}`, `[{a: ""}, {a: {}}, {a: [null]}]`, `[{}, {a: null}]`},
		{"an anchored * takes no map", `{=(a): "*"}`, `[{}, {a: ""}, {a: []}]`, `[{a: null}, {a: {}}, {a: [null]}]`},
		{"a scalar is matched with each item", `{a: "x*"}`, `[{a: []}, {a: [x, xy]}]`, `[{a: [x, z]}, {a: [[x]]}]`},
		{"null is any zero", `{a: null}`, `[{}, {a: 0}, {a: ""}, {a: false}]`, `[{a: "0"}, {a: {}}]`},
		{"a string takes a bool", `{a: "true"}`, `[{a: true}, {a: "true"}]`, `[{a: false}, {a: "True"}]`},
		{"a bool takes no string", `{a: true}`, `[{a: true}]`, `[{a: "true"}, {}]`},
		{"a number is an int", `{a: 1}`, `[{a: 1}, {a: "+01"}]`, `[{a: "1.0"}, {a: 1.5}, {}]`},
		{"in anyPattern it is a float", `[{a: 1}]`, `[{a: 1}, {a: "1.0"}, {a: "0x1p0"}]`, `[{a: "1x"}, {a: 2}]`},
		{"a pattern matches its own text", `{a: "x | z"}`, `[{a: x}, {a: "x | z"}]`, `[{a: "x|z"}]`},
		{"quantities", `{a: 1Gi}`, `[{a: 1024Mi}, {a: 1073741824}]`, `[{a: 1G}, {a: x}]`},
		{"m is minutes beside a duration", `{a: "<=500m"}`, `[{a: 8h}, {a: 0.5}]`, `[{a: 9h}, {a: 1}]`},
		{"only the number 0 is a duration", `{a: "<1h"}`, `[{a: 59m}, {a: 0}, {}]`, `[{a: 60m}, {a: 1}]`},
		{"ranges", `{a: "1-5 | 10!-20 & >8"}`, `[{a: 1}, {a: 5}, {a: 9}, {a: 21}]`, `[{a: 0}, {a: 6}, {a: 10}, {a: 20}]`},
		{"wildcards cross lines, and nothing else is special", `{a: "[x].?*\\"}`, `[{a: "[x].\n\\"}]`, `[{a: "x.z\\"}, {a: "[x].\\"}]`},
		{"text stays text", `{"a') || ('": "x') + ('"}`, `[{"a') || ('": "x') + ('"}]`, `[{a: x}]`},
		{"a map needs a map", `{a: {=(b): 1}}`, `[{a: {}}]`, `[{}, {a: null}, {a: x}, {a: []}]`},
		{"null is there", `{X(a): "null"}`, `[{}]`, `[{a: null}]`},
		{"only a list's first item counts", `{a: [{b: 1}, {b: 2}]}`, `[{a: []}, {a: [{b: 1}]}]`, `[{}, {a: {}}, {a: [{b: 1}, {b: 2}]}]`},
		{"an empty list matches nothing", `{=(a): []}`, `[{}]`, `[{a: []}]`},
		{"lists of lists go by position", `{a: [[1], [2]]}`, `[{a: [[1], [2], [3]]}]`, `[{a: [[1]]}, {a: [[2], [1]]}]`},
		{"existence", `{^(a): [{b: 1}, {b: 2}]}`, `[{}, {a: [{b: 2}, {b: 1}]}]`, `[{a: []}, {a: [{b: 1}]}, {a: null}]`},
		{"a condition", `{(a): 1, b: 1}`, `[{}, {a: 2}, {a: 1, b: 1}, {a: {}}]`, `[{a: 1}]`},
		{"a global condition holds if its field is missing", `{<(a): 1, b: 1}`, `[{a: 2}, {b: 1}]`, `[{}, {a: 1}]`},
		{"a list whose items are all skipped skips the keys after it", `{a: [{(b): 1}], c: 1}`, `[{a: [{b: 2}]}]`, `[{a: []}, {a: [{b: 2}, {b: 1}]}]`},
		{"keys with anchors below go in reverse order", `{a: {(x): 1}, b: {=(x): 1}}`, `[{a: {}, b: {}}]`, `[{a: {}, b: {x: 2}}]`},
		{"an anchor that passes overrules a skipped one", `{=(a): {(x): 1}, =(b): 1, c: 1}`, `[{a: {}, c: 1}]`, `[{a: {}}]`},
		{"a skipped item of anyPattern excuses no other", `[{(a): 1, b: 1}, {c: 1}]`, `[{a: 1, b: 1}, {c: 1}]`, `[{a: 2}]`},
		{"all items of anyPattern are skipped", `[{(a): 1, b: 1}, {(a): 2, b: 2}]`, `[{a: 3}]`, `[{a: 1}]`},
		{"a label that isn't a string is ignored", `{metadata: {labels: {X(a): null, b: 1}}}`, `[{metadata: {labels: {a: x}}}]`, `[{metadata: {}}]`},
		{"wildcards in labels' keys", `{metadata: {labels: {"a*": x}}}`, `[{metadata: {labels: {ab: x, b: z}}}]`, `[{metadata: {labels: {b: x}}}, {metadata: {labels: {ab: x, ac: z}}}]`},
		{"no wildcards in other keys", `{"a*": x}`, `[{"a*": x}]`, `[{ab: x}]`},
	} {
		t.Run(c.why, func(t *testing.T) {
			source, err := convert(Target{Root: "object"}, decode(t, c.pattern))
			require.NoError(t, err)
			program := compile(t, source)
			for want, objects := range map[bool]string{true: c.admitted, false: c.refused} {
				for _, object := range decode(t, objects).([]any) {
					assert.Equal(t, want, admits(t, program, object, source), "%v\n%s", object, source)
				}
			}
		})
	}
}

func TestFaults(t *testing.T) {
	for pattern, want := range map[string]string{
		`{a: [{b: "x{{request.name}}"}]}`:                "a[0].b: a variable",
		`{"{{request.name}}": x}`:                        "{{request.name}}: a variable",
		`[{a: 1}, {X(a): "$(./b)"}]`:                     "[1].X(a): a reference",
		`{metadata: {<(name): a, labels: {X(a): null}}}`: "metadata.labels.X(a): Kyverno drops this key",
		`{+(a): 1}`:                                 "+(a): the anchor +() is for mutation",
		`{^(a): [x]}`:                               "^(a): the anchor ^() needs a list of maps",
		`{a: "1.*"}`:                                "a: the field may hold a number",
		`{metadata: {labels: {(a*): x}}}`:           "metadata.labels.(a*): a condition on a key with wildcards",
		`{a: [{metadata: {labels: {"a*": x}}}]}`:    "a[0].metadata.labels.a*: within a list",
		`{metadata: {labels: {}, "=(labels)": {}}}`: "metadata.labels: labels is there twice",
		strings.Repeat("{(a): 1, b: [", 30) + "{}" + strings.Repeat("], c: 1}", 30): "longer than the API server allows",
	} {
		_, err := convert(Target{Root: "object"}, decode(t, pattern))
		require.ErrorAs(t, err, new(*Fault), pattern)
		assert.ErrorContains(t, err, want)
	}
}

func TestZeroIsNoDurationInAnElement(t *testing.T) {
	source, err := Target{Root: "object", Element: true}.Pattern(decode(t, `{a: "<1h"}`))
	require.NoError(t, err)
	assert.False(t, admits(t, compile(t, source), decode(t, `{a: 0}`), source))
	assert.True(t, admits(t, compile(t, source), decode(t, `{a: "0"}`), source))
}

func TestNotes(t *testing.T) {
	assert.Empty(t, Notes(decode(t, `{metadata: {labels: {a: x, X(b*): x}}}`)))
	assert.Equal(t, []string{
		"Kyverno ignores a in the pattern's labels, since its value isn't a string. It is ignored here too.",
		"Of several annotations that match b*, Kyverno checks one at random. Here each must pass.",
	}, Notes(decode(t, `[{metadata: {labels: {a: true}, annotations: {=(b*): x}}}]`)))
}

// A shape only shortens the CEL. Each shortcut is compared here with the CEL that tests every type.
func TestAShapeChangesNoVerdict(t *testing.T) {
	g, sample := generator{Rand: rand.New(rand.NewPCG(1, 1)), typed: true}, decode(t, samplePod).(map[string]any)
	var pods []map[string]any
	for range 30 {
		pods = append(pods, g.object(t, sample, "pod"))
	}
	for range 60 {
		validate, short := g.rule(t, sample, Target{Root: "object", Shape: podShape})
		pattern, isOne := validate["pattern"]
		if !isOne {
			pattern = validate["anyPattern"]
		}
		long, err := convert(Target{Root: "object"}, pattern)
		if err != nil {
			continue
		}
		shortProgram, longProgram := compile(t, short), compile(t, long)
		for _, pod := range pods {
			story := toJSON(t, validate) + toJSON(t, pod) + short
			require.Equal(t, admits(t, longProgram, pod, story), admits(t, shortProgram, pod, story), story)
		}
	}
}

// Each block of the file is a line of kinds, a line with a pattern, and its CEL.
func TestTheCELIsWhatWasReviewed(t *testing.T) {
	const path = "testdata/patterns.txt"
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	var blocks []string
	for block := range strings.SplitSeq(string(want), "\n\n") {
		lines := strings.Split(block, "\n")
		var kinds []schema.GroupVersionKind
		for kind := range strings.FieldsSeq(lines[0]) {
			kinds = append(kinds, schema.ParseGroupKind(kind).WithVersion("v1"))
		}
		source, err := convert(Target{Root: "object", Shape: ShapeOf(kinds...)}, decode(t, lines[1]))
		require.NoError(t, err)
		compile(t, source)
		blocks = append(blocks, fmt.Sprintf("%s\n%s\n%s\n", lines[0], lines[1], source))
	}
	got := strings.Join(blocks, "\n")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
		return
	}
	assert.Equal(t, string(want), got, "run the test with -update, and review what changed")
}
