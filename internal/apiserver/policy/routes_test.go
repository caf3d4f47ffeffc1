package policy

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func either[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawLabels(t *rapid.T) map[string]string { return map[string]string{"l": either(t, "a", "b")} }

// drawMatch mostly matches everything, so that most requests reach the expressions.
func drawMatch(t *rapid.T) *admissionv1.MatchResources {
	rule := admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{"*"}, Rule: admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*"}},
	}}
	match := &admissionv1.MatchResources{}
	switch either(t, "", "namespace", "version", "", "labels", "operation", "", "name", "excluded name", "resource") {
	case "namespace":
		match.NamespaceSelector = &metav1.LabelSelector{MatchLabels: either(t, drawLabels(t), map[string]string{nameLabel: "a"})}
	case "labels":
		match.ObjectSelector = &metav1.LabelSelector{MatchLabels: drawLabels(t)}
	case "version":
		rule.APIVersions = []string{"v2"}
	case "operation":
		rule.Operations = []admissionv1.OperationType{admissionv1.Update}
	case "resource":
		rule.Resources = []string{"pods"}
	case "name":
		rule.ResourceNames = []string{"a"}
	case "excluded name":
		excluded := rule
		excluded.ResourceNames = []string{"a"}
		match.ExcludeResourceRules = append(match.ExcludeResourceRules, excluded)
	}
	match.ResourceRules = append(match.ResourceRules, rule)
	return match
}

var conditions = []string{
	"object.spec.containers.all(c, c.image == 'a')", "has(object.spec.hostname)", "object.spec.hostname == 'a'", "object.spec.containers.size() == 1",
	"object.metadata.labels.l == 'a'", "object.metadata.name == 'a'", "request.userInfo.username == 'a'", "request.name == 'a'", "object.apiVersion == 'v1'",
	"namespaceObject.metadata.labels.l == 'a'", "request.namespace == 'a'", "authorizer.group('').resource('pods').check('get').allowed()", "oldObject == null", "true",
}

// drawPolicy returns one policy twice. The second has no cache of passes.
func drawPolicy(t *rapid.T, name string) (fast, plain *Policy) {
	definition := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}
	spec := &definition.Spec
	spec.MatchConstraints, spec.FailurePolicy = drawMatch(t), new(either(t, admissionv1.Fail, admissionv1.Ignore))
	spec.Validations = []admissionv1.Validation{{Expression: either(t, conditions...)}}
	switch either(t, "", "params", "condition", "annotation", "message", "params", "unknown params") {
	case "params":
		spec.ParamKind = &admissionv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}
		spec.Validations = append(spec.Validations, admissionv1.Validation{Expression: "params.data.l == object.metadata.labels.l"})
	case "unknown params":
		spec.ParamKind = &admissionv1.ParamKind{APIVersion: "example.com/v1", Kind: "Absent"}
	case "condition":
		spec.MatchConditions = []admissionv1.MatchCondition{{Name: "c", Expression: either(t, conditions...)}}
	case "annotation":
		spec.AuditAnnotations = []admissionv1.AuditAnnotation{{Key: "k", ValueExpression: "string(object.spec.hostname)"}}
	case "message":
		spec.Validations[0].MessageExpression = "string(object.metadata.name)"
	}
	codec.Builtin().Default(definition)
	var bindings []*admissionv1.ValidatingAdmissionPolicyBinding
	for i := range either(t, 1, 1, 2, fewBindings+1) {
		binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(name, i)}}
		binding.Spec.ValidationActions = []admissionv1.ValidationAction{either(t, admissionv1.Deny, admissionv1.Warn)}
		binding.Spec.MatchResources = either(t, nil, drawMatch(t))
		binding.Spec.ParamRef = either(t, &admissionv1.ParamRef{Name: "a"}, &admissionv1.ParamRef{Namespace: "a", Selector: &metav1.LabelSelector{}})
		binding.Spec.ParamRef.ParameterNotFoundAction = new(either(t, admissionv1.DenyAction, admissionv1.AllowAction))
		codec.Builtin().Default(binding)
		bindings = append(bindings, binding)
	}
	fast, plain = New(&compilers, definition, bindings), New(&compilers, definition, bindings)
	plain.passes = func() *passCache { return &passCache{} }
	switch either(t, "", "", "needs namespace", "annotates") {
	case "needs namespace":
		fast.NeedsNamespace, plain.NeedsNamespace = true, true
	case "annotates":
		fast.Annotate = func(f Failure) []report.Finding { return []report.Finding{{Message: f.Request().GetName()}} }
		plain.Annotate = fast.Annotate
	}
	return fast, plain
}

// unreadable is a state that won't show its namespaces or its ConfigMaps.
type unreadable struct{ cluster.State }

func (unreadable) Get(context.Context, kinds.Resource, string, string) (runtime.Object, error) {
	return nil, errors.New("forbidden")
}

func (u unreadable) List(ctx context.Context, resource kinds.Resource, namespace string, visit func([]runtime.Object) error) error {
	if resource.GroupKind() == kinds.ConfigMaps.GroupKind() {
		return errors.New("forbidden")
	}
	return u.State.List(ctx, resource, namespace, visit)
}

func emptyAndUnreadable(t *testing.T) (caches []*cache.Cache) {
	for _, state := range []cluster.State{cluster.Empty(time.Time{}), unreadable{cluster.Empty(time.Time{})}} {
		c, err := cache.New(t.Context(), state, kinds.Newest)
		require.NoError(t, err)
		caches = append(caches, c)
	}
	return caches
}

// drawCache has the namespaces a and b, and params in a. It lacks the namespace c.
func drawCache(t *rapid.T, base *cache.Cache) *cache.Cache {
	var objects []cache.Object
	for _, name := range []string{"a", "b"} {
		namespace := cache.BareNamespace(name)
		namespace.Labels["l"] = either(t, "a", "b")
		params := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}, Data: drawLabels(t)}
		params.SetGroupVersionKind(kinds.ConfigMaps.GVK())
		objects = append(objects, namespace, params)
	}
	return base.With(cache.Changes{Add: objects})
}

// pickyCodec can't convert an object with the name b.
type pickyCodec struct{ codec.Codec }

func (p pickyCodec) Convert(in, out, context any) error {
	if object, ok := in.(metav1.Object); ok && object.GetName() == "b" {
		return errors.New("it doesn't convert")
	}
	return p.Codec.Convert(in, out, context)
}

var autoscalers = kinds.V1("autoscaling", "HorizontalPodAutoscaler")

func drawAttributes(t *rapid.T, resource kinds.Resource) admission.Attributes {
	metadata := metav1.ObjectMeta{Name: either(t, "a", "b", "c"), Namespace: either(t, "a", "a", "b", "c"), Labels: drawLabels(t)}
	var object, old runtime.Object
	switch resource {
	case kinds.Pods:
		containers := []corev1.Container{{Image: either(t, "a", "b")}, {Image: "a"}}
		object = &corev1.Pod{ObjectMeta: metadata, Spec: corev1.PodSpec{Hostname: either(t, "a", "", "b"), Containers: containers[:either(t, 1, 2)]}}
	case kinds.Namespaces:
		metadata.Name = metadata.Namespace
		object = &corev1.Namespace{ObjectMeta: metadata}
	default:
		object = &autoscalingv1.HorizontalPodAutoscaler{ObjectMeta: metadata}
	}
	object.GetObjectKind().SetGroupVersionKind(resource.GVK())
	operation := either(t, admission.Create, admission.Create, admission.Create, admission.Update)
	if operation == admission.Update {
		old = object
	}
	who := either(t, &user.DefaultInfo{Name: "a"}, &user.DefaultInfo{Name: "b", Groups: []string{user.SystemPrivilegedGroup}})
	return admission.NewAttributesRecord(object, old, resource.GVK(), metadata.Namespace, metadata.Name, resource.GVR(), "", operation, nil, false, who)
}

// answer is all that comes of a request.
type answer struct {
	findings []report.Finding
	faults   []error
}

func ask(t *rapid.T, c *cache.Cache, attributes admission.Attributes, routes *Routes, validate func(*Request) []report.Finding) answer {
	_, view := c.NewView(t.Context())
	findings := validate(&Request{View: view, Attributes: attributes, Interfaces: codec.Interfaces(pickyCodec{codec.Builtin()}, c.Catalog), Routes: routes})
	return answer{findings, view.Faults()}
}

func underEach(t *rapid.T, policies []*Policy) func(*Request) []report.Finding {
	return func(request *Request) (findings []report.Finding) {
		for _, p := range policies {
			findings = append(findings, p.Validate(t.Context(), request)...)
		}
		return findings
	}
}

func drawPolicies(t *rapid.T) (fast, plain []*Policy) {
	for _, name := range []string{"p", "q", "r"} {
		one, other := drawPolicy(t, name)
		fast, plain = append(fast, one), append(plain, other)
	}
	return fast, plain
}

func TestARouteGivesTheDispatchersAnswer(t *testing.T) {
	bases := emptyAndUnreadable(t)
	var followed, found, undecided int
	rapid.Check(t, func(t *rapid.T) {
		fast, plain := drawPolicies(t)
		caches, routes := []*cache.Cache{drawCache(t, either(t, bases...)), drawCache(t, either(t, bases...))}, &Routes{}
		for range 60 {
			c, attributes := either(t, caches...), drawAttributes(t, either(t, kinds.Pods, autoscalers, kinds.Namespaces))
			want := ask(t, c, attributes, nil, underEach(t, plain))
			require.Equal(t, want, ask(t, c, attributes, routes, func(request *Request) []report.Finding {
				if _, known := routes.from(request.origin()).get(fast[0]); known {
					followed++
				}
				return underEach(t, fast)(request)
			}))
			found, undecided = found+len(want.findings), undecided+len(want.faults)
		}
	})
	require.Greater(t, min(followed, found, undecided), seeded.Expected(500))
}

func TestReplicasGetTheAnswerOfEachPolicy(t *testing.T) {
	bases := emptyAndUnreadable(t)
	var skipped, found, undecided int
	rapid.Check(t, func(t *rapid.T) {
		fast, plain := drawPolicies(t)
		caches, routes, replicas := []*cache.Cache{drawCache(t, either(t, bases...)), drawCache(t, either(t, bases...))}, &Routes{}, NewReplicas(fast)
		for range 60 {
			c, attributes := either(t, caches...), drawAttributes(t, kinds.Pods)
			want := ask(t, c, attributes, nil, underEach(t, plain))
			require.Equal(t, want, ask(t, c, attributes, routes, func(request *Request) (findings []report.Finding) {
				skipped += len(fast)
				replicas.Validate(t.Context(), request, func(own []report.Finding) { findings, skipped = append(findings, own...), skipped-1 })
				return findings
			}))
			found, undecided = found+len(want.findings), undecided+len(want.faults)
		}
	})
	require.Greater(t, min(skipped, found, undecided), seeded.Expected(500))
}

// TestReplicasUnderAnyExpressions draws from the whole grammar, to show that the union of what policies read covers each.
func TestReplicasUnderAnyExpressions(t *testing.T) {
	newRequest := newRequests(t)
	var skipped int
	rapid.Check(t, func(t *rapid.T) {
		var fast, plain []*Policy
		for range 2 {
			spec := drawSpec(t)
			fast, plain = append(fast, bound(&compilers, spec)), append(plain, bound(&compilers, spec))
			plain[len(plain)-1].passes = func() *passCache { return &passCache{} }
		}
		replicas := NewReplicas(fast)
		for range 60 {
			attributes := drawCreate(t)
			var got []report.Finding
			skipped += len(fast)
			replicas.Validate(t.Context(), newRequest(attributes), func(own []report.Finding) { got, skipped = append(got, own...), skipped-1 })
			require.Equal(t, underEach(t, plain)(newRequest(attributes)), got)
		}
	})
	require.Greater(t, skipped, seeded.Expected(200))
}

func TestAPolicyThatTellsReplicasApartDoesNotSlowTheOthers(t *testing.T) {
	newRequest := newRequests(t)
	var policies []*Policy
	for _, expression := range []string{"object.spec.volumes.all(v, !has(v.hostPath))", "object.spec.volumes.all(v, v.name != '')", "object.metadata.name != ''"} {
		policies = append(policies, bound(&compilers, admissionv1.ValidatingAdmissionPolicySpec{Validations: []admissionv1.Validation{{Expression: expression}}}))
	}
	replicas := NewReplicas(policies)
	var asked []int
	for _, name := range []string{"a", "b"} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{Volumes: []corev1.Volume{{Name: "kube-api-access-" + name}}}}
		pod.SetGroupVersionKind(kinds.Pods.GVK())
		count := 0
		replicas.Validate(t.Context(), newRequest(create(pod, "default", name, "me")), func([]report.Finding) { count++ })
		asked = append(asked, count)
	}
	require.Equal(t, []int{3, 2}, asked)
}
