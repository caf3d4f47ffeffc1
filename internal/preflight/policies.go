package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

type (
	definition = admissionv1.ValidatingAdmissionPolicy
	binding    = admissionv1.ValidatingAdmissionPolicyBinding
)

func (b *builder) loadPolicies(ctx context.Context, candidates []cache.Object) error {
	definitions, bindings, err := b.policiesInScope(ctx, candidates)
	if err != nil {
		return err
	}
	b.pair(ctx, definitions, bindings, candidates)
	for _, bound := range cache.As[*binding](candidates) {
		if !slices.ContainsFunc(definitions, func(d *definition) bool { return d.Name == bound.Spec.PolicyName }) {
			return fmt.Errorf("the binding %s names the policy %s, which is neither given nor installed", bound.Name, bound.Spec.PolicyName)
		}
	}
	return nil
}

// pair puts each policy in force under its bindings.
func (b *builder) pair(ctx context.Context, definitions []*definition, bindings []*binding, candidates []cache.Object) {
	candidateBindings := cache.As[*binding](candidates)
	for _, d := range definitions {
		if packed.IsKeepAlive(d) && !slices.Contains(candidates, cache.Object(d)) {
			continue // It judges nothing, and must not pass for a policy that ran.
		}
		if b.Keys && !isAboutLists(d) {
			b.gaps = append(b.gaps, OtherPolicies)
			continue
		}
		names := func(bound *binding) bool { return bound.Spec.PolicyName == d.Name }
		own := slices.DeleteFunc(slices.Clone(bindings), func(bound *binding) bool { return !names(bound) })
		if slices.Contains(candidates, cache.Object(d)) && !slices.ContainsFunc(candidateBindings, names) {
			own = b.assumeBindings(d, own, candidates)
		}
		if len(own) > 0 {
			b.addPolicy(d, own)
		} else {
			b.gaps = append(b.gaps, b.unbound(ctx, d))
		}
	}
}

// unbound returns the gap of a policy without a binding. An export that is cut inside a policy also loses
// the binding after it, and only the policy's being invalid shows that.
func (b *builder) unbound(ctx context.Context, d *definition) report.Gap {
	gap := report.Gap{Grade: report.LeftOut, About: report.AboutPolicy, What: d.Name, Reason: "the policy has no binding"}
	if !b.Cache().Complete() && !b.ValidatesState {
		fresh := &definition{TypeMeta: d.TypeMeta, ObjectMeta: metav1.ObjectMeta{Name: d.Name}, Spec: *d.Spec.DeepCopy()}
		if _, findings := b.Accept(ctx, kinds.Policies, fresh); len(findings) > 0 {
			gap.Grade, gap.Reason = report.NotChecked, "the policy has no binding and is invalid, as in a file that is cut short: "+findings[0].Message
		}
	}
	return gap
}

func (b *builder) addPolicy(d *definition, bindings []*binding) {
	if rule.IsNoBypass(d) {
		b.addNoBypass(d, bindings)
		return
	}
	b.workloads = rule.AddWorkloads(b.workloads, d)
	if b.Half != "" {
		part, leftOut := rule.OnlyHalf(d, b.Half)
		for _, i := range leftOut {
			validation := d.Spec.Validations[i]
			b.gaps = append(b.gaps, report.OtherHalf(report.Check{Policy: d.Name, Validation: i, Expression: validation.Expression, Message: validation.Message}))
		}
		if d = part; d == nil {
			return
		}
	}
	p := policy.New(b.compilers, d, bindings)
	p.NeedsNamespace = !b.Cache().Complete() && rule.ReadsNamespaceLabels(d)
	explain.Attach(b.compilers, p)
	b.inForce = append(b.inForce, p)
}

// policiesInScope reads no more of the state than it must, so that trying a candidate needs no right
// to list what is installed.
func (b *builder) policiesInScope(ctx context.Context, candidates []cache.Object) ([]*definition, []*binding, error) {
	if !b.OnlyCandidates {
		definitions, err := b.Cache().List(ctx, kinds.Policies, "")
		if err != nil {
			return nil, nil, err
		}
		bindings, err := b.Cache().List(ctx, kinds.Bindings, "")
		return cache.As[*definition](definitions), cache.As[*binding](bindings), err
	}
	bindings := cache.As[*binding](candidates)
	var names []string
	for _, bound := range bindings {
		names = append(names, bound.Spec.PolicyName)
	}
	for _, d := range cache.As[*definition](candidates) {
		names = append(names, d.Name)
	}
	slices.Sort(names)
	var definitions []*definition
	for _, name := range slices.Compact(names) {
		object, err := b.Cache().Get(ctx, kinds.Policies, "", name)
		if err != nil {
			return nil, nil, err
		}
		if d, ok := object.(*definition); ok {
			definitions = append(definitions, d)
		}
	}
	slices.SortStableFunc(bindings, func(x, y *binding) int { return cmp.Compare(x.Name, y.Name) })
	return definitions, bindings, nil
}

// assumeBindings binds a candidate that came without a binding: everywhere, with Deny, to each param
// of its kind among the candidates, or else to the params of its installed bindings.
func (b *builder) assumeBindings(d *definition, installed []*binding, candidates []cache.Object) []*binding {
	var refs []*admissionv1.ParamRef
	shape, isPacked := packed.ShapeOfPolicy(d)
	if kind := d.Spec.ParamKind; kind != nil {
		for _, param := range candidates {
			if shard, _ := packed.ParseName(param.GetName()); isPacked && shard.Shape != shape {
				continue
			}
			if param.GetObjectKind().GroupVersionKind() == schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind) {
				refs = append(refs, &admissionv1.ParamRef{Name: param.GetName(), Namespace: param.GetNamespace(), ParameterNotFoundAction: new(admissionv1.DenyAction)})
			}
		}
	}
	if len(refs) == 0 {
		for _, bound := range installed {
			if bound.Spec.ParamRef != nil {
				refs = append(refs, bound.Spec.ParamRef)
			}
		}
	}
	if len(refs) == 0 && d.Spec.ParamKind != nil && b.Half != v1alpha1.HalfSelfContained {
		b.noticef("the policy %s has no binding, and was evaluated as if bound with Deny; no %s was given, so its params were null", d.Name, d.Spec.ParamKind.Kind)
	} else {
		b.noticef("the policy %s has no binding, and was evaluated as if bound with Deny", d.Name)
	}
	if len(refs) == 0 {
		refs = append(refs, nil)
	}
	var bindings []*binding
	for i, ref := range refs {
		name := d.Name
		if isPacked { // The findings of different shards are told apart by their bindings' names.
			name += "." + strconv.Itoa(i)
		}
		bindings = append(bindings, &binding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: d.Name, ParamRef: ref, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			},
		})
	}
	return bindings
}

func (b *builder) noticef(format string, args ...any) {
	b.notices = append(b.notices, fmt.Sprintf(format, args...))
}

// OtherPolicies is the gap of a run that passed over some policies for Options.Keys.
var OtherPolicies = report.Gap{
	Grade: report.LeftOut, About: report.AboutPolicy, What: "other policies", Reason: "they come from no rule and read no list; check --cluster runs them too",
}

func isAboutLists(d *definition) bool {
	_, takesList := lint.TakesList(d)
	return takesList || lint.TakesConfigMap(d) || d.Labels[v1alpha1.RuleLabel] != ""
}
