package kyverno

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/authored"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/match"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/membership"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// draft is one rule in CEL, before it is written as a policy or as a SplitRule.
type draft struct {
	name, sourceRule string
	// path is the rule's place in the source.
	path        string
	actions     []admissionv1.ValidationAction
	constraints admissionv1.MatchResources
	conditions  []admissionv1.MatchCondition
	// guards are conditions that are evaluated after those, and that may read variables and namespaceObject, which a
	// match condition can't.
	guards      []logic.Bool
	variables   []admissionv1.Variable
	validations []admissionv1.Validation
	annotations []admissionv1.AuditAnnotation
	paramKind   *admissionv1.ParamKind
	paramRef    *admissionv1.ParamRef
	lookups     []membership.Lookup
	waivers     []v1alpha1.Waiver
	// isIdle is set if a condition is never true.
	isIdle bool
}

func needsGuard(expression string) bool {
	return authored.Names(expression, "variables", "namespaceObject")
}

// require limits the draft to the requests that meet a condition which can't fail.
func (d *draft) require(name string, condition logic.Bool) {
	d.isIdle = d.isIdle || condition == logic.False
	switch {
	case condition == logic.True:
	case needsGuard(condition.String()):
		d.guards = append(slices.Clone(d.guards), condition)
	default:
		name = unusedName(name, func(name string) bool {
			return slices.ContainsFunc(d.conditions, func(c admissionv1.MatchCondition) bool { return c.Name == name })
		})
		d.conditions = append(slices.Clone(d.conditions), admissionv1.MatchCondition{Name: name, Expression: condition.String()})
	}
}

// requireAll takes an author's match conditions. They stay together, since a false one hides an error in another.
func (d *draft) requireAll(conditions []admissionv1.MatchCondition, asGuards bool) {
	asGuards = asGuards || slices.ContainsFunc(conditions, func(c admissionv1.MatchCondition) bool { return needsGuard(c.Expression) })
	for _, condition := range conditions {
		if asGuards {
			d.guards = append(d.guards, logic.Text(condition.Expression))
		} else {
			d.require(dnsName(63, condition.Name), logic.Text(condition.Expression))
		}
	}
}

func unusedName(name string, isUsed func(string) bool) string {
	unused := name
	for i := 2; isUsed(unused); i++ {
		unused = fmt.Sprint(name, i)
	}
	return unused
}

func unusedVariable(name string, variables []admissionv1.Variable) string {
	return unusedName(name, func(name string) bool {
		return slices.ContainsFunc(variables, func(v admissionv1.Variable) bool { return v.Name == name })
	})
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// dnsName joins texts into a name that Kubernetes takes. Kyverno's rules may be named anything.
func dnsName(limit int, texts ...string) string {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(strings.Join(texts, "-")), "-"), "-")
	return cmp.Or(strings.TrimRight(name[:min(len(name), limit)], "-"), "unnamed")
}

// shortened leaves room for a suffix in the 63 characters of a rule's or a mirror's name, and keeps long names apart.
func shortened(name string) string {
	const limit, digits = 54, 6
	if len(name) <= limit {
		return name
	}
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:limit-digits-1], "-."), sha256.Sum256([]byte(name)))[:limit]
}

// oneLine is for messages, in which the API server allows no line break.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// write adds a draft to the outcome.
func (c *conversion) write(d draft) {
	if namespace := c.namespace(); namespace != "" {
		d.name = namespace + "-" + d.name
		d.require("namespace", logic.In(match.Namespace, []string{namespace}))
		d.constraints.ResourceRules = slices.Clone(d.constraints.ResourceRules)
		for i := range d.constraints.ResourceRules {
			d.constraints.ResourceRules[i].Scope = ptr.To(admissionv1.NamespacedScope)
		}
	}
	if len(d.lookups) > 0 {
		d.name = shortened(d.name)
	}
	d.applyGuards()
	for i := range d.validations {
		v := &d.validations[i]
		v.Message = cmp.Or(oneLine(v.Message), "the rule "+oneLine(cmp.Or(d.sourceRule, c.Source.Name))+" failed")
	}
	part := converted.Part{SourceRule: d.sourceRule}
	waived := v1alpha1.WaiversSpec{Entries: d.waivers}
	if len(d.lookups) > 0 {
		c.fail(c.writeRule(d, &part))
		waived.Rule = d.name
	} else {
		c.note("Kyverno skips what its own configuration leaves out, by default kube-system and its own namespace. The converted policy doesn't.")
		part.Policy, part.Bindings = d.policy(), []*admissionv1.ValidatingAdmissionPolicyBinding{d.binding()}
		waived.Policy = d.name
	}
	if len(d.waivers) > 0 {
		part.Waivers = &v1alpha1.Waivers{APIVersion: ourVersion, Kind: "Waivers", Metadata: metav1.ObjectMeta{Name: d.name}, Spec: waived}
	}
	c.Parts = append(c.Parts, part)
}

const ourVersion = "vapmirror.io/v1alpha1"

// applyGuards uses ?: and not ||, so that an error in a guard refuses, as one in a match condition does.
func (d *draft) applyGuards() {
	d.variables, d.validations = slices.Clone(d.variables), slices.Clone(d.validations)
	d.annotations, d.lookups = slices.Clone(d.annotations), slices.Clone(d.lookups)
	if len(d.guards) == 0 {
		return
	}
	name := unusedVariable("applies", d.variables)
	d.variables = append(d.variables, admissionv1.Variable{Name: name, Expression: logic.And(d.guards...).String()})
	applies := logic.Call("variables." + name)
	for i, v := range d.validations {
		d.validations[i].Expression = logic.Choose(applies, logic.Text(v.Expression), logic.True).String()
	}
	for i, a := range d.annotations {
		d.annotations[i].ValueExpression = applies.String() + " ? " + expr.Group(a.ValueExpression) + " : ''"
	}
	for i, l := range d.lookups {
		d.lookups[i].Keys = applies.String() + " ? " + expr.Group(l.Keys) + " : []"
	}
}

// usedVariables leaves out those that nothing reads. Their order stays.
func (d *draft) usedVariables() []admissionv1.Variable {
	readers := slices.Clone(d.validations)
	for _, a := range d.annotations {
		readers = append(readers, admissionv1.Validation{Expression: a.ValueExpression})
	}
	for _, l := range d.lookups {
		readers = append(readers, admissionv1.Validation{Expression: l.Keys})
	}
	return expr.Used(d.variables, readers...)
}

// policy always fails closed: the CEL for a pattern may raise an error where Kyverno refuses.
func (d *draft) policy() *admissionv1.ValidatingAdmissionPolicy {
	return &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: d.name},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy:    ptr.To(admissionv1.Fail),
			ParamKind:        d.paramKind,
			MatchConstraints: d.constraints.DeepCopy(),
			MatchConditions:  slices.Clone(d.conditions),
			Variables:        d.usedVariables(),
			Validations:      d.validations,
			AuditAnnotations: d.annotations,
		},
	}
}

func (d *draft) binding() *admissionv1.ValidatingAdmissionPolicyBinding {
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicyBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: d.name},
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: d.name, ParamRef: d.paramRef.DeepCopy(), ValidationActions: d.actions},
	}
}
