package rule

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

func (l Lookup) render(options Options) Bound {
	bound := l.rule.skeleton(v1alpha1.HalfLookup, l.Name, options)
	spec := &bound.Policy.Spec
	spec.ParamKind = &admissionv1.ParamKind{APIVersion: v1alpha1.GroupVersion.String(), Kind: string(l.List)}
	bound.Bindings[0].Spec.ParamRef = &admissionv1.ParamRef{Name: l.Mirror, ParameterNotFoundAction: new(admissionv1.DenyAction)}
	if options.Action != admissionv1.Deny {
		// Otherwise a missing param or CRD would refuse, whatever the binding's action.
		spec.FailurePolicy, bound.Bindings[0].Spec.ParamRef.ParameterNotFoundAction = new(admissionv1.Ignore), new(admissionv1.AllowAction)
	}
	if l.Packed != nil {
		bound = l.bindShards(bound, cmp.Or(options.OperatorNamespace, v1alpha1.DefaultNamespace))
	}
	if l.Match != v1alpha1.MatchExact {
		metav1.SetMetaDataAnnotation(&bound.Policy.ObjectMeta, v1alpha1.MatchAnnotation, string(l.Match))
	}
	if l.Match == v1alpha1.MatchImage {
		metav1.SetMetaDataAnnotation(&bound.Policy.ObjectMeta, v1alpha1.FoldsAnnotation, "true")
	}
	if exemption := l.exemption(); exemption != "" {
		spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{Name: ExemptionCondition, Expression: exemption})
	}
	var creators []string
	for _, operator := range l.Exempt {
		creators = append(creators, operator.Kind+"."+operator.Group+"="+operator.User)
		metav1.SetMetaDataAnnotation(&bound.Policy.ObjectMeta, v1alpha1.CreatorsAnnotation, strings.Join(creators, "\n"))
	}
	spec.MatchConditions = append(spec.MatchConditions, whenChanged(l.changed()))
	spec.Validations = l.refusals()
	spec.Variables = used(slices.Concat(l.timeVariables(), l.keyVariables(), l.causeVariables()), spec.Validations)
	return bound
}

// bindShards gives each shard a binding that names it. Under a label selector, a missing shard would admit its keys.
func (l Lookup) bindShards(plain Bound, namespace string) Bound {
	shape, bound := l.Shape(), Bound{Policy: plain.Policy}
	bound.Policy.Name += shape.PolicySuffix()
	bound.Policy.Spec.ParamKind = &admissionv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}
	metav1.SetMetaDataAnnotation(&bound.Policy.ObjectMeta, v1alpha1.PackedAnnotation, shape.Annotation())
	for i := range shape.Shards {
		binding := plain.Bindings[0].DeepCopy()
		binding.Name, binding.Spec.PolicyName = bound.Policy.Name+"."+strconv.Itoa(i), bound.Policy.Name
		binding.Spec.ParamRef.Namespace, binding.Spec.ParamRef.Name = namespace, shape.Name(l.Mirror, i)
		bound.Bindings = append(bound.Bindings, binding)
	}
	return bound
}

func (l Lookup) reads(sources ...string) *expr.ReadSet { return l.rule.reads(l.Keys, sources...) }

// changed returns the CEL that says whether the lookup applies to an update.
func (l Lookup) changed() string {
	reads := l.reads(l.Keys, l.Expression)
	if l.When == v1alpha1.WhenNewKeys {
		return anyOf(l.rule.changed(reads, false), l.edited(), l.revived())
	}
	return anyOf(l.rule.changedOrRolledOut(reads), l.edited(), l.revived())
}

func (l Lookup) revived() string {
	if l.judgesRevivals() {
		return revivesReplicaSet
	}
	return never
}

// edited is Rule.edited for a lookup that judges every edit, and false for any other. The keys are also asked about
// alone, so that an expression that reads the object can't hide that they depend only on the namespace.
func (l Lookup) edited() string {
	reads := l.reads(l.Keys, l.Expression)
	// A workload's keys are looked up at each rollout anyway, and one that has ended must not stop scaling or a restart.
	if l.rule.Spec.Match.Workloads && l.When != v1alpha1.WhenNewKeys && !readsRequest(reads) {
		return never
	}
	if l.rule.judgesEveryEdit(l.reads(l.Keys)) || l.rule.judgesEveryEdit(reads) {
		return l.rule.edited()
	}
	return never
}

// keyVariables returns the variables that lead up to checked, which holds the keys that this request must look up.
func (l Lookup) keyVariables() []admissionv1.Variable {
	variables := withOldVariables(slices.Concat(l.rule.templateVariables(), l.rule.ownVariables(l.Keys)))

	// An update checks every key if it is a rollout, if it changes what the lookup's expression reads, or if the
	// lookup judges every edit. Any other update checks only the keys that it brings in.
	everyKey := []string{"oldObject == null"}
	if l.When != v1alpha1.WhenNewKeys {
		everyKey = []string{"oldObject == null || request.resource.resource != 'pods'"}
	}
	if l.When == v1alpha1.WhenNewKeys && l.judgesRevivals() {
		everyKey = append(everyKey, revivesReplicaSet)
	}
	if changed := anyOf(l.rule.changed(l.reads(l.Expression), false), l.edited()); changed != never {
		everyKey = append(everyKey, "(\n"+changed+")")
	}
	return append(variables,
		admissionv1.Variable{Name: "newKeys", Expression: "variables.keys.filter(key, oldObject == null || !(key in variables.oldKeys))"},
		admissionv1.Variable{Name: "checked", Expression: strings.Join(everyKey, " || ") + " ? variables.keys : variables.newKeys"},
	)
}

// withOldVariables adds, for each variable, one that says the same of the old object.
func withOldVariables(variables []admissionv1.Variable) []admissionv1.Variable {
	for _, v := range variables {
		tree, _ := expr.Parse(v.Expression) // The rule was refused if either of these steps fails.
		old, _ := tree.ForOldObject()
		variables = append(variables, variable(expr.OldName(v.Name), old))
	}
	return variables
}
