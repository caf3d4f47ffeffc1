package condition

import (
	"strings"
	"sync"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/cel/environment"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/variable"
)

func pod(name, annotations, spec string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: " + name + ", namespace: a" + annotations + "}\nspec: {" + spec + "}"
}

var pods = []string{
	pod("bare", "", "containers: [{name: c}]"),
	pod("plain", ", annotations: {a: a, b: bc}", "priority: 1, hostPID: true, later: a, laters: [{name: a}, {}], nodeSelector: {a: b}, "+
		"containers: [{name: c, image: a, args: [a, bc], command: [a, bc], ports: [{containerPort: 80}]}, {name: d, image: bc}]"),
	pod("wild", `, annotations: {a: "*", b: '\E?'}`, `priority: 0, later: [a, "*"], initContainers: [{name: i, image: "?"}], `+
		`containers: [{name: c, image: c, args: ["*"], ports: [{containerPort: 81}, {containerPort: 1}]}]`),
	pod("sizes", `, annotations: {a: "1", b: 1000m}`, `priority: 80, later: true, containers: [{name: c, args: ["", 2Gi]}, {name: d, image: 1m}]`),
	pod("spans", `, annotations: {a: 1m, b: 60s}`, `later: 80, containers: [{name: c, args: [c, ""]}]`),
	pod("empty", `, annotations: {a: "", b: ""}`, `later: "", laters: [], containers: [{name: c}]`),
}

func podScope() variable.Scope {
	object := variable.Object{New: "object", Old: "oldObject", Either: "object"}
	return variable.NewScope([]admissionv1.OperationType{admissionv1.Create}, object, object, variable.SchemaOf(schema.GroupVersionKind{Version: "v1", Kind: "Pod"}))
}

// oldestEnv has the functions of the first version in which policies are stable.
var oldestEnv = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(version.MajorMinor(1, 29)).NewExpressionsEnv().Extend(cel.Variable("object", cel.DynType))
})

// judge gives the result of a deny with these conditions for each Pod, in Kyverno's words.
func judge(t *testing.T, outcome Outcome) map[string]string {
	env, err := oldestEnv()
	require.NoError(t, err)
	source := "(" + outcome.Holds.String() + ") ? 'fail' : (" + outcome.Fails.String() + ") ? 'pass' : 'error'"
	checked, issues := env.Compile(source)
	require.NoError(t, issues.Err())
	program, err := env.Program(checked)
	require.NoError(t, err)
	results := map[string]string{}
	for _, text := range pods {
		var object map[string]any
		require.NoError(t, utilyaml.Unmarshal([]byte(text), &object))
		name := object["metadata"].(map[string]any)["name"].(string)
		if result, _, err := program.Eval(map[string]any{"object": object}); err != nil {
			results[name] = err.Error()
		} else {
			results[name] = result.Value().(string)
		}
	}
	return results
}

func TestConditions(t *testing.T) {
	// The results are for the Pods bare, plain, wild, sizes, spans and empty.
	for conditions, want := range map[string]string{
		`[{key: "{{ $.metadata.annotations.a }}", operator: Equals, value: "?*"}]`:                                         "error fail fail pass pass pass",
		`[{key: "{{ $.metadata.annotations.a }}", operator: Equals, value: "{{ $.metadata.annotations.b }}"}]`:             "error pass pass fail fail fail",
		`[{key: "{{ $.metadata.annotations.a || 'a' }}", operator: NotEquals, value: a}]`:                                  "pass pass fail fail fail pass",
		`[{key: "{{ $.metadata.annotations.b }}", operator: AnyIn, value: ['\Ex', "it's"]}]`:                               "error pass fail pass pass pass",
		`[{key: "{{ $.spec.containers[1].image }}", operator: NotEquals, value: bc}]`:                                      "pass pass pass fail pass pass",
		`[{key: "{{ $.spec.containers[].args[] }}", operator: AllIn, value: [a, b*]}]`:                                     "fail fail fail pass pass fail",
		`[{key: a, operator: AnyNotIn, value: "{{ $.spec.initContainers[].image }}"}]`:                                     "pass pass pass pass pass pass",
		`[{key: "{{ $.spec.containers[].ports[].containerPort }}", operator: AnyNotIn, value: 1-80}]`:                      "pass pass fail pass pass pass",
		`[{key: "{{ $.spec.later }}", operator: AnyIn, value: [80, true]}]`:                                                "error pass fail fail fail pass",
		`[{key: "{{ $.spec.priority }}", operator: GreaterThan, value: "0"}, {key: a, operator: Equals, value: b}]`:        "error pass pass pass error error",
		`{any: [{key: a, operator: Equals, value: b}], all: [{key: "{{ $.spec.priority }}", operator: Equals, value: 1}]}`: "error pass pass pass error error",
	} {
		data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(conditions, "$", "request.object")))
		require.NoError(t, err)
		outcome, err := Convert(data, "conditions", podScope())
		require.NoError(t, err)
		got := judge(t, outcome)
		assert.Equal(t, want, strings.Join([]string{got["bare"], got["plain"], got["wild"], got["sizes"], got["spans"], got["empty"]}, " "), conditions)
	}
}
