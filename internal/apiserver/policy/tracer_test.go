package policy

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/trace"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

// traced returns the server's decision on a policy's first validation, and that validation's trace.
func traced(t require.TestingT, spec admissionv1.ValidatingAdmissionPolicySpec, resource kinds.Resource, attributes admission.Attributes) (validating.PolicyDecision, trace.Result) {
	p := New(&compilers, &admissionv1.ValidatingAdmissionPolicy{Spec: spec}, nil)
	request, err := admission.NewVersionedAttributes(attributes, kinds.Pods.GVK(), nil)
	require.NoError(t, err)
	ctx, view := (&cache.Cache{}).NewView(context.Background())
	e := &evaluation{
		ctx: ctx, policy: p, binding: &admissionv1.ValidatingAdmissionPolicyBinding{}, resource: resource.GVR(), request: request,
		namespace: cache.BareNamespace(request.GetNamespace()), budget: celconfig.RuntimeCELCostBudget, origin: &Request{Attributes: attributes},
	}
	result, _ := e.run(p, nil)
	variables := map[string]trace.Expression{}
	for _, v := range spec.Variables {
		variables[v.Name] = trace.Expression{Text: v.Expression}
	}
	tracer, err := Failure{View: view, evaluation: e}.Tracer(variables)
	require.NoError(t, err)
	return result.Decisions[0], tracer.Trace(trace.Expression{Text: spec.Validations[0].Expression})
}

func TestATracesVerdictIsThePolicys(t *testing.T) {
	outcomes := map[report.TraceOutcome]int{}
	rapid.Check(t, func(t *rapid.T) {
		spec := drawSpec(t)
		for _, attributes := range rapid.SliceOfN(rapid.Custom(drawCreate), 3, 3).Draw(t, "requests") {
			decision, result := traced(t, spec, kinds.Pods, attributes)
			want := report.TraceFalse
			switch decision.Evaluation {
			case validating.EvalAdmit:
				want = report.TraceTrue
			case validating.EvalError:
				want = report.TraceError
				require.NotNil(t, result.Fault)
				require.Contains(t, decision.Message, result.Steps[0].Error)
			default:
			}
			require.Equal(t, want, result.Outcome, "%s", spec.Validations[0].Expression)
			if want != report.TraceError {
				require.Equal(t, string(want), result.Steps[0].Value)
			}
			outcomes[want]++
		}
	})
	for _, outcome := range []report.TraceOutcome{report.TraceTrue, report.TraceFalse, report.TraceError} {
		require.Greater(t, outcomes[outcome], seeded.Expected(30), outcome)
	}
}

func objectWith(fields map[string]any) admission.Attributes {
	fields["apiVersion"], fields["kind"] = "v1", "Pod"
	return create(&unstructured.Unstructured{Object: fields}, "a", "a", "a")
}

func TestNoTraceShowsASecretsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := drawSpec(t)
		for _, text := range []*string{&spec.Variables[0].Expression, &spec.Validations[0].Expression} {
			*text = strings.ReplaceAll(*text, "object.a", rapid.SampledFrom([]string{"object.data", "object", "object.data.a"}).Draw(t, "secret"))
		}
		public := drawValue(t, 2)
		steps := func(value string) (trace.Result, bool) {
			decision, result := traced(t, spec, kinds.Secrets, objectWith(map[string]any{"data": map[string]any{"a": value}, "b": public}))
			result.Outcome = ""
			return result, decision.Evaluation == validating.EvalError
		}
		// Not even the choice of the steps may depend on the value.
		one, oneFails := steps("a")
		other, otherFails := steps("hunter2")
		require.Equal(t, one.Steps, other.Steps)
		require.True(t, oneFails == otherFails || one.Fault == nil && other.Fault == nil)
		require.NotContains(t, strings.Join(other.Lines(), "\n"), "hunter2")
	})
}

func TestATraceIsBounded(t *testing.T) {
	var items []any
	for range 400 {
		items = append(items, strings.Repeat("é", 5000))
	}
	for _, expression := range []string{
		"object.a.all(x, object.a.all(y, object.a.all(z, z == y)))",
		"object.a.all(x, x == '')",
		strings.Repeat("size(object.a) == 0 || ", 100) + "false",
	} {
		start := time.Now()
		_, result := traced(t, admissionv1.ValidatingAdmissionPolicySpec{Validations: []admissionv1.Validation{{Expression: expression}}}, kinds.Pods, objectWith(map[string]any{"a": items}))
		require.Less(t, len(strings.Join(result.Lines(), "\n")), 40000)
		require.NotEqual(t, report.TraceTrue, result.Outcome)
		require.Less(t, time.Since(start), time.Minute)
	}
}
