package attributes

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	celgo "github.com/google/cel-go/cel"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// comparison evaluates an expression with the entry as JSON gives it, and as its decoder does.
type comparison struct{ plain, decoded celgo.Program }

func compile(t *testing.T, source string) comparison {
	var options []celgo.EnvOption
	for _, name := range []string{"entry", "key", "k", "request", "object", "record"} {
		options = append(options, celgo.Variable(name, celgo.DynType))
	}
	set, err := environment.MustBaseEnvSet(version.MajorMinor(1, 33)).Extend(environment.VersionedOptions{IntroducedVersion: version.MajorMinor(1, 0), EnvOptions: options})
	require.NoError(t, err)
	program := func(source string) celgo.Program {
		checked, issues := set.NewExpressionsEnv().Compile(source)
		require.NoError(t, issues.Err())
		program, err := set.NewExpressionsEnv().Program(checked)
		require.NoError(t, err)
		return program
	}
	decoder := Decoder(expr.NewScope(nil), source)
	return comparison{program(source), program(fmt.Sprintf("[url('/?' + record).getQuery()].map(query, dyn(%s)).map(entry, %s)[0]", decoder, source))}
}

// evaluate returns both results as text. The error is the decoded one's.
func (c comparison) evaluate(t *testing.T, attributes, other any) (plain, decoded string, err error) {
	raw, err := json.Marshal(attributes)
	require.NoError(t, err)
	record, err := param.EncodeAttributes(runtime.RawExtension{Raw: raw})
	require.NoError(t, err)
	var entry map[string]any
	require.NoError(t, utiljson.Unmarshal(raw, &entry))
	inputs := map[string]any{
		"entry": entry, "record": record, "key": "a", "k": map[string]string{"key": "a"},
		"request": map[string]string{"namespace": "b"}, "object": map[string]any{"name": "c", "other": other},
	}
	results := []string{"an error", "an error"}
	for i, program := range []celgo.Program{c.plain, c.decoded} {
		value, _, evalErr := program.Eval(inputs)
		if err = evalErr; err == nil {
			results[i] = fmt.Sprintf("%T %v", value, value)
		}
	}
	return results[0], results[1], err
}

func draw(random *rand.Rand, levels int) any {
	scalars := []any{"a", "b", "c", "", "m", "a&b=c%d+e;f#g h\n\té", 1, -7, 2.5, true, false, nil}
	switch kind := random.IntN(3); {
	case levels == 0 || kind == 0:
		return scalars[random.IntN(len(scalars))]
	case kind == 1:
		items := []any{}
		for range random.IntN(4) {
			items = append(items, draw(random, levels-1))
		}
		return items
	default:
		return drawMap(random, levels)
	}
}

func drawMap(random *rand.Rand, levels int) map[string]any {
	fields := map[string]any{}
	for _, name := range []string{"a", "a", "b", "c", "v", "", "x=y&z"} {
		if random.IntN(2) == 0 {
			fields[name] = draw(random, levels-1)
		}
	}
	return fields
}

func TestTheDecodedEntryGivesTheSameResult(t *testing.T) {
	for _, source := range []string{
		"entry.a == 'a'", "entry.a != request.namespace", "has(entry.a.b)", "entry.?a.?b.orValue('none') == 'b'", "string(entry.a) + '!'",
		"type(entry.a) == list || type(entry.a) == map || entry.a + 1 > 1", "entry['x=y&z'] == null || entry[''] == true",
		"request.namespace in entry.a", "'a' in entry && size(entry) > 2", "size(entry.a) > 1 && entry.a.b == 1", "entry.a[0] == 'a'",
		"entry.a.exists(x, x == 'a')", "entry.a.exists(x, has(x.b) && x.b in ['a', 'b'])", "entry.exists(name, entry[name] == 1)",
		"entry.a.filter(x, has(x.a)).exists(x, x.a == 'a')", "entry.a.map(x, [x]).exists(entry, size(entry[0]) == 1)",
		"entry[key][request.namespace] == 'a' || entry.a.c == 'c'", "entry.a[object.name] == 'a'", "['b'].exists(key, entry[key] == 'a')",
		"(entry.?a.orValue([]) + entry.?b.orValue([])).exists(x, x == 'a')", "(has(entry.a) ? entry.a : entry.b).c == 'c'",
		"entry.a == [] || entry.a == {} || entry.a == ['a'] || entry.a == {'a': 'a'}", "entry.a in [['a'], []]", "[entry.a].all(x, x.b == 'b')",
		"entry.a == object.other", "[entry.b, entry.a].exists(x, x == entry.a && type(x) == map)", "entry.a in entry.b", "sets.contains(entry.a, ['a'])", "entry.a.join(',')",
		"key in entry.a && entry.a[key] == 'a'", "'b' in entry.a && entry.a.b != 1", "object.name in entry.a", "1 in entry.a",
		"['b'].all(i, key, entry[?key].orValue('') == 'a')", "{'x': entry.a}.x.b == 'b'", "'%s'.format([entry.b.a == 2.5])",
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			c, random, seen := compile(t, source), rand.New(rand.NewPCG(1, 0)), map[string]bool{}
			for i := range 500 {
				entry := drawMap(random, 2+i%3)
				plain, decoded, err := c.evaluate(t, entry, []any{entry["a"], "a"}[i%2])
				require.Equal(t, plain, decoded, "%v: %v", entry, err)
				seen[plain] = true
			}
			delete(seen, "an error")
			assert.Greater(t, len(seen), 1, "the draws must lead to more than one result")
		})
	}
}

func TestNamedFieldsHaveNoLimit(t *testing.T) {
	const levels = 20
	var entry any = "deep"
	for range levels {
		fields := map[string]any{"b": entry}
		for i := range 200 {
			fields[fmt.Sprint("other-", i)] = i
		}
		entry = fields
	}
	_, decoded, err := compile(t, "request.namespace in entry && entry[request.namespace]"+strings.Repeat(".b", levels-1)+" == 'deep'").evaluate(t, entry, nil)
	require.NoError(t, err)
	assert.Equal(t, "types.Bool true", decoded)
}

func TestALimitIsAnErrorThatNamesIt(t *testing.T) {
	wide := map[string]any{}
	for i := range maxIndexedFields + 1 {
		wide[fmt.Sprint(i)] = i
	}
	_, _, err := compile(t, "!(entry.a[?object.name].orValue(0) > 1)").evaluate(t, map[string]any{"a": wide}, nil)
	require.ErrorContains(t, err, "more than 96 fields")
	_, _, err = compile(t, "entry.a != object.other").evaluate(t, json.RawMessage(`{"a": [[[[[[1]]]]]]}`), nil)
	require.ErrorContains(t, err, "too deep")
}

func TestAComparisonWithTextNeedsNoMap(t *testing.T) {
	decoder := Decoder(expr.NewScope(nil), "entry.team == object.metadata.labels.team && entry.?zones.orValue([]).exists(zone, zone == request.namespace)")
	assert.NotContains(t, decoder, "names")
}
