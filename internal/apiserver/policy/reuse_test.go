package policy

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 300) }

var compilers Compilers

// grammar has a rule for each thing that expr.Scope.Reads follows, and some that it doesn't. A rule's
// %V is a value and its %B a condition. The first rules of each end the recursion.
var grammar = map[byte][]string{
	'V': {
		"dyn(object.a)", "dyn(object.b)", "dyn(x)", "dyn(x)",
		"%V.a", "%V.b", "%V['a']", "%V[0]", "%V[%V]", "dyn(%V.?a.orValue(%V))", "dyn(%V[?'b'].or(%V.?a).value())", "(%B ? %V : %V)", "dyn(%V + %V)",
		"dyn(%V.filter(x, %B))", "dyn(%V.map(x, %V))", "dyn(%V.?a.optMap(x, %V).orValue(dyn(1)))", "dyn(%V.transformList(k, x, %V))", "dyn(%V.sortBy(x, %V))",
		"dyn([%V, %V])", "dyn({'a': %V})", "dyn(size(%V))", "dyn(variables.v)", "dyn(request.name)", "dyn(request.userInfo.username)", "dyn(namespaceObject.metadata.name)",
	},
	'B': {
		"has(%V.a)", "%V == 'a'", "'a' in %V", "%V.size() > 1",
		"oldObject == null", "oldObject != null", "request.resource.resource == 'pods'", "(%V ? 1 : 2) == 1", "%V == [{'a': 'a'}]",
		"%V.?b.hasValue()", "%V == %V", "%V in %V", "%V.startsWith('a')", "type(%V) == string", "!(%B)", "(%B || %B)", "(%B && %B)",
		"%V.all(x, %B)", "%V.exists(x, %B)", "%V.exists_one(x, %B)", "%V.all(k, x, %B)", "%V.exists(x, k, %B)",
	},
}

func drawExpression(t *rapid.T, symbol byte, depth int, inLoop bool) string {
	rules := grammar[symbol]
	if depth <= 0 {
		rules = rules[:4]
	}
	parts := strings.Split(rapid.SampledFrom(rules).Draw(t, "rule"), "%")
	if parts[0] == "dyn(x)" && !inLoop {
		return "dyn(object.b)"
	}
	text := parts[0]
	for i, part := range parts[1:] {
		text += drawExpression(t, part[0], depth-1, inLoop || strings.Contains(parts[i], "x, ")) + part[1:]
	}
	return text
}

// drawValue has few choices, so that many objects look alike. A map has one key at most, since CEL goes through maps in no fixed order.
func drawValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 4).Draw(t, "kind"); {
	case depth == 0 || kind == 0:
		return rapid.SampledFrom([]any{"a", "b", "aaaaaaaaaaaaaaaaaaaaaaaa", int64(0), int64(1), 1.0, true, false, nil}).Draw(t, "scalar")
	case kind <= 2:
		list := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			list = append(list, drawValue(t, depth-1))
		}
		return list
	default:
		return map[string]any{rapid.SampledFrom([]string{"a", "b"}).Draw(t, "key"): drawValue(t, depth-1)}
	}
}

func drawCreate(t *rapid.T) admission.Attributes {
	name := rapid.SampledFrom([]string{"a", "b"})
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod", "a": drawValue(t, 2), "b": drawValue(t, 2)}}
	return create(object, name.Draw(t, "namespace"), name.Draw(t, "name"), name.Draw(t, "user"))
}

func create(object runtime.Object, namespace, name, username string) admission.Attributes {
	return admission.NewAttributesRecord(object, nil, kinds.Pods.GVK(), namespace, name, kinds.Pods.GVR(), "", admission.Create, nil, false, &user.DefaultInfo{Name: username})
}

func drawSpec(t *rapid.T) admissionv1.ValidatingAdmissionPolicySpec {
	draw := func(symbol byte) string { return drawExpression(t, symbol, 2, false) }
	return admissionv1.ValidatingAdmissionPolicySpec{
		Variables:   []admissionv1.Variable{{Name: "v", Expression: strings.ReplaceAll(draw('V'), "variables.v", "object.a")}},
		Validations: []admissionv1.Validation{{Expression: draw('B')}},
	}
}

// requireOneOutcomePerKey returns how many requests had the key of an earlier one, and gave no error.
func requireOneOutcomePerKey(t require.TestingT, spec admissionv1.ValidatingAdmissionPolicySpec, requests []admission.Attributes) (alike int) {
	declarations := cel.OptionalVariableDeclarations{}
	compiler, err := compilers.get(spec.Variables, declarations)
	require.NoError(t, err)
	condition := compiler.CompileCondition([]cel.ExpressionAccessor{&validating.ValidationCondition{Expression: spec.Validations[0].Expression}}, declarations, environment.StoredExpressions)
	require.Empty(t, condition.CompilationErrors())
	passes, outcomes := newPassCache(spec.Variables, expressionsOf(&spec)), map[passKey]string{}
	for _, attributes := range requests {
		request, err := admission.NewVersionedAttributes(attributes, kinds.Pods.GVK(), nil)
		require.NoError(t, err)
		namespace := cache.BareNamespace(request.GetNamespace())
		asked := cel.CreateAdmissionRequest(attributes, metav1.GroupVersionResource(kinds.Pods.GVR()), metav1.GroupVersionKind(kinds.Pods.GVK()))
		results, budget, err := condition.ForInput(context.Background(), request, asked, cel.OptionalVariableBindings{}, namespace, 1e6)
		require.NoError(t, err)
		outcome := fmt.Sprint(results[0].EvalResult, results[0].Error != nil, budget)
		key, reusable := passes.keyOf(kinds.Pods.GVR(), request, namespace)
		require.True(t, reusable)
		if earlier, found := outcomes[key]; found {
			require.Equal(t, earlier, outcome, "%v on %v", spec.Validations[0].Expression, request.GetObject())
			if results[0].Error == nil {
				alike++
			}
		}
		outcomes[key] = outcome
	}
	return alike
}

func TestOneKeyHasOneResultAndCost(t *testing.T) {
	var alike int
	rapid.Check(t, func(t *rapid.T) {
		alike += requireOneOutcomePerKey(t, drawSpec(t), rapid.SliceOfN(rapid.Custom(drawCreate), 60, 60).Draw(t, "requests"))
	})
	require.Greater(t, alike, seeded.Expected(1000))
}

// TestEachRuleWithinEachCondition covers the pairs that chance may not.
func TestEachRuleWithinEachCondition(t *testing.T) {
	var values []any
	for _, scalar := range []any{"a", "bbbbbbbbbbbbbbbbbbbbbbbb", true, false, int64(1)} {
		field := map[string]any{"a": scalar}
		values = append(values, scalar, field, map[string]any{"a": field}, []any{scalar}, []any{field}, []any{scalar, field})
	}
	var requests []admission.Attributes
	for _, a := range values {
		for _, b := range values[:5] {
			requests = append(requests, create(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod", "a": a, "b": b}}, "a", "a", "a"))
		}
	}
	fill := func(rule, first string) string {
		other := "dyn(object.b)"
		if strings.Contains(rule, "x, ") {
			other = "dyn(x)"
		}
		return strings.NewReplacer("%V", other, "%B", "has("+other+".a)").Replace(strings.Replace(rule, "%V", first, 1))
	}
	for _, condition := range grammar['B'] {
		for _, value := range grammar['V'] {
			if strings.Contains(condition, "%V") && strings.Contains(value, "%V") {
				spec := admissionv1.ValidatingAdmissionPolicySpec{Validations: []admissionv1.Validation{{Expression: fill(condition, fill(value, "dyn(object.a)"))}}}
				requireOneOutcomePerKey(t, spec, requests)
			}
		}
	}
}

func bound(compilers *Compilers, spec admissionv1.ValidatingAdmissionPolicySpec) *Policy {
	spec.MatchConstraints = &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{"*"}, Rule: admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
	}}}}
	definition := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: spec}
	codec.Builtin().Default(definition)
	return New(compilers, definition, []*admissionv1.ValidatingAdmissionPolicyBinding{{Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}}}})
}

func newRequests(t *testing.T) func(admission.Attributes) *Request {
	w, err := cache.New(t.Context(), cluster.Empty(time.Time{}), kinds.Newest)
	require.NoError(t, err)
	return func(attributes admission.Attributes) *Request {
		_, view := w.NewView(t.Context())
		return &Request{View: view, Attributes: attributes, Interfaces: codec.Interfaces(codec.Builtin(), w.Catalog)}
	}
}

func TestFastPathsGiveThePlainFindings(t *testing.T) {
	newRequest := newRequests(t)
	var remembered, found int
	rapid.Check(t, func(t *rapid.T) {
		var fast, plain []*Policy
		for range 3 {
			spec := drawSpec(t)
			spec.Validations = append(spec.Validations, admissionv1.Validation{Expression: "has(object.a)"})
			spec.FailurePolicy = new(rapid.SampledFrom([]admissionv1.FailurePolicyType{admissionv1.Fail, admissionv1.Ignore}).Draw(t, "failure"))
			switch other := drawSpec(t).Validations[0].Expression; rapid.IntRange(0, 3).Draw(t, "extra") {
			case 0:
				spec.MatchConditions = []admissionv1.MatchCondition{{Name: "c", Expression: other}}
			case 1:
				spec.AuditAnnotations = []admissionv1.AuditAnnotation{{Key: "k", ValueExpression: "string(" + other + ")"}}
			case 2:
				spec.Validations[rapid.IntRange(0, 1).Draw(t, "which")].MessageExpression = "string(" + other + ")"
			}
			fast, plain = append(fast, bound(&compilers, spec)), append(plain, bound(&Compilers{}, spec))
			plain[len(plain)-1].passes = func() *passCache { return &passCache{} }
		}
		for range 40 {
			attributes := drawCreate(t)
			shared := newRequest(attributes)
			for i := range fast {
				want := plain[i].Validate(t.Context(), newRequest(attributes))
				require.Equal(t, want, fast[i].Validate(t.Context(), shared))
				found += len(want)
			}
		}
		remembered += len(fast[0].passes().passed)
	})
	require.Greater(t, min(remembered, found), seeded.Expected(300))
}

func TestWhatIsReused(t *testing.T) {
	newRequest := newRequests(t)
	for expression, keys := range map[string]int{
		"object.spec.containers.all(c, has(c.image))":                                 1,
		"'team' in object.metadata.labels":                                            1,
		"object.spec.containers.all(c, c.image != '')":                                2,
		"oldObject == null && object != null && type(object.kind) == string":          1,
		"sets.contains([1], [1]) && optional.of(1).hasValue()":                        1,
		"oldObject == null || object != oldObject":                                    1,
		"object.spec.containers[0].image == '' || oldObject == null":                  2,
		"request.name != ''":                                                          2,
		"object.spec != null":                                                         2,
		"authorizer.group('').resource('pods').check('get').allowed() || true":        0,
		"[object.spec].all(object, has(object.containers))":                           2,
		"dyn(variables).size() >= 0 || true":                                          0,
		"object.metadata.annotations.all(k, object.metadata.annotations[k].size()>0)": 0,
	} {
		p := bound(&compilers, admissionv1.ValidatingAdmissionPolicySpec{Validations: []admissionv1.Validation{{Expression: expression}}})
		for _, name := range []string{"a", "b", "a"} {
			pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: name}}}}
			pod.SetGroupVersionKind(kinds.Pods.GVK())
			pod.Labels, pod.Annotations = map[string]string{"team": name}, map[string]string{"long": strings.Repeat("x", maxDigested)}
			require.Equal(t, []report.Finding(nil), p.Validate(t.Context(), newRequest(create(pod, "default", name, "me"))), expression)
		}
		require.Len(t, p.passes().passed, keys, expression)
	}
}

func TestAnUnknownIdentifierTurnsReuseOff(t *testing.T) {
	variables := []admissionv1.Variable{{Name: "later", Expression: "cluster.name"}}
	for expression, reusable := range map[string]bool{
		"object.a == 1":                          true,
		"object.l.all(cluster, cluster.a == 1)":  true,
		"cluster.name == object.a":               false,
		"has(cluster.name)":                      false,
		"clock.now() > object.a":                 false,
		"variables.later == 'a'":                 false,
		"object.l.all(cluster, .cluster.a == 1)": false,
		"does not parse":                         false,
	} {
		require.Equal(t, reusable, newPassCache(variables, []string{expression}).reads != nil, expression)
	}
}
