package kyverno

import (
	"cmp"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/authored"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/condition"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/match"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/pattern"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/variable"
)

// ruleDraft is the draft of a rule of a ClusterPolicy or a Policy, with what its parts refer to.
type ruleDraft struct {
	draft
	c        *conversion
	rule     variant
	validate source.Validate
	scope    *match.Scope
	template template
	// paths resolves variables, and shape describes the object, or the template of a Pod's controller.
	paths variable.Scope
	shape pattern.Shape
	// wholePaths resolves variables in the object itself, even if that is a controller.
	wholePaths variable.Scope
	// resolves is true of a request that meets the preconditions, among those that don't clearly fail them.
	resolves logic.Bool
}

func newRuleDraft(c *conversion, v variant, scope *match.Scope) *ruleDraft {
	r := &ruleDraft{c: c, rule: v, validate: ptr.Deref(v.Validate, source.Validate{}), scope: scope, resolves: logic.True}
	r.template = newTemplate(v.withPods, v.targets, ptr.Deref(r.validate.CEL, source.CEL{}).Variables)
	r.draft = draft{sourceRule: v.Name, path: v.path, variables: r.template.variables, constraints: admissionv1.MatchResources{ResourceRules: scope.Rules}}

	object := variable.Object{New: "object", Old: "oldObject", Either: scope.Subject()}
	pod := object
	var kinds []schema.GroupVersionKind
	for _, kind := range scope.Kinds {
		kinds = append(kinds, kind.Object())
	}
	r.wholePaths = variable.NewScope(scope.Operations, object, object, variable.SchemaOf(kinds...))
	if len(v.targets) > 0 {
		shift := r.template.shift
		kinds = []schema.GroupVersionKind{{Version: "v1", Kind: "Pod"}}
		pod = variable.Object{New: shift.Object, Old: shift.OldObject, Either: scope.Either(shift.Object, shift.OldObject)}
	}
	r.paths, r.shape = variable.NewScope(scope.Operations, object, pod, variable.SchemaOf(kinds...)), pattern.ShapeOf(kinds...)
	r.paths.Names = &variable.Names{Taken: slices.Concat(r.variables, ptr.Deref(r.validate.CEL, source.CEL{}).Variables)}
	return r
}

// addPreconditions also refuses a request for which they can't be worked out, as Kyverno does.
func (r *ruleDraft) addPreconditions(preconditions json.RawMessage) error {
	outcome, err := condition.Convert(preconditions, r.path+".preconditions", r.paths)
	if err != nil {
		return err
	}
	r.require("preconditions", logic.Not(outcome.Fails))
	if !outcome.IsCertain() {
		r.resolves = outcome.Holds
		r.validations = append(r.validations, admissionv1.Validation{
			Expression: outcome.Holds.String(), Message: "the preconditions of the rule " + r.rule.Name + " read a field that is missing",
		})
	}
	return nil
}

func (r *ruleDraft) addCEL() error {
	written, path := r.validate.CEL, r.path+".validate.cel"
	switch {
	case r.resolves != logic.True && len(r.rule.CELPreconditions) > 0:
		return source.Faultf(r.path+".celPreconditions", "aren't converted beside preconditions that may fail to resolve")
	case slices.ContainsFunc(r.rule.CELPreconditions, func(c admissionv1.MatchCondition) bool { return authored.Names(c.Expression, "namespaceObject") }):
		return source.Faultf(r.path+".celPreconditions", "read namespaceObject, which Kyverno leaves null there")
	case (written.ParamKind == nil) != (written.ParamRef == nil):
		return source.Faultf(path, "has only one of paramKind and paramRef")
	}
	cel, err := r.template.apply(authoredCEL{
		conditions: r.rule.CELPreconditions, variables: written.Variables, validations: written.Expressions, annotations: written.AuditAnnotations,
		conditionsPath: r.path + ".celPreconditions", validationsPath: path + ".expressions", path: path,
	})
	if err = cmp.Or(err, cel.check()); err != nil {
		return err
	}
	for _, validation := range cel.validations {
		validation.Message = cmp.Or(validation.Message, r.validate.Message)
		r.validations = append(r.validations, validation)
	}
	r.variables, r.annotations = slices.Concat(r.variables, cel.variables), cel.annotations
	r.requireAll(cel.conditions, false)
	r.paramKind, r.paramRef = written.ParamKind, written.ParamRef.DeepCopy()
	if ref := r.paramRef; ref != nil && ref.Name != "" {
		ref.ParameterNotFoundAction = ptr.To(admissionv1.DenyAction) // Kyverno fails on a named param that is missing.
	} else if ref != nil && ref.ParameterNotFoundAction == nil {
		ref.ParameterNotFoundAction = ptr.To(admissionv1.AllowAction)
	}
	return nil
}

// addCheck converts a pattern, an anyPattern, a deny or a foreach.
func (r *ruleDraft) addCheck() error {
	passes, err := r.passes(r.validate.Check, r.path+".validate", r.paths, r.wholeObject(r.paths.Pod.New))
	if err != nil {
		return err
	}
	r.isIdle = r.isIdle || passes == logic.True && r.resolves == logic.True
	validation := admissionv1.Validation{Expression: passes.String(), Message: oneLine(r.validate.Message)}
	var isWhole bool
	validation.MessageExpression, isWhole = r.paths.Message(validation.Message)
	if !isWhole {
		r.c.note("The message of the rule %s has variables that aren't filled in.", r.rule.Name)
	}
	r.validations = append(r.validations, validation)
	return nil
}
