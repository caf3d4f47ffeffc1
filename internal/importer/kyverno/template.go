package kyverno

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/authored"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
)

// controller is a kind for which Kyverno repeats the rules for Pods.
type controller struct {
	group, kind string
}

var controllers = []controller{
	{"apps", "DaemonSet"}, {"apps", "Deployment"}, {"apps", "ReplicaSet"}, {"apps", "StatefulSet"},
	{"batch", "CronJob"}, {"batch", "Job"}, {"", "ReplicationController"},
}

func (c controller) resource() string { return strings.ToLower(c.kind) + "s" }

// selector is the kind as a filter writes it.
func (c controller) selector() string { return strings.TrimPrefix(c.group+"/v1/"+c.kind, "/") }

func (c controller) isCronJob() bool { return c.kind == "CronJob" }

// template lets one policy judge Pods and their controllers, where Kyverno has three copies of a rule. The zero template
// is for a rule that judges each object as it is.
type template struct {
	// variables give the Pod or its template: in the object, and in the old one.
	variables []admissionv1.Variable
	shift     authored.Shift
}

// newTemplate takes the author's variables, whose names it avoids.
func newTemplate(withPods bool, targets []controller, authors []admissionv1.Variable) template {
	if len(targets) == 0 {
		return template{}
	}
	find := func(object string) string {
		var choices []string
		if withPods {
			choices = append(choices, "request.kind.kind == 'Pod' ? "+object)
		}
		inJob := object + ".spec.jobTemplate.spec.template"
		switch {
		case !slices.ContainsFunc(targets, controller.isCronJob):
			choices = append(choices, object+".spec.template")
		case len(targets) == 1:
			choices = append(choices, inJob)
		default:
			choices = append(choices, "request.kind.kind == 'CronJob' ? "+inJob, object+".spec.template")
		}
		return strings.Join(choices, "\n: ")
	}
	pod, oldPod := unusedVariable("pod", authors), unusedVariable("oldPod", authors)
	return template{
		variables: []admissionv1.Variable{{Name: pod, Expression: find("dyn(object)")}, {Name: oldPod, Expression: find("dyn(oldObject)")}},
		shift:     authored.Shift{Object: "variables." + pod, OldObject: "variables." + oldPod},
	}
}

// authoredCEL is the CEL of a ValidatingPolicy, or of a rule's validate.cel.
type authoredCEL struct {
	conditions  []admissionv1.MatchCondition
	variables   []admissionv1.Variable
	validations []admissionv1.Validation
	annotations []admissionv1.AuditAnnotation
	// The paths of those lists. That of variables and annotations is their parent's.
	conditionsPath, validationsPath, path string
}

// edit returns a copy in which each expression has been changed.
func (a authoredCEL) edit(change func(expression string, isMessage bool) (string, error)) (authoredCEL, error) {
	a.conditions, a.variables = slices.Clone(a.conditions), slices.Clone(a.variables)
	a.validations, a.annotations = slices.Clone(a.validations), slices.Clone(a.annotations)
	var first error
	one := func(expression *string, list string, index int, field string) {
		isMessage := field == "messageExpression"
		if isMessage && *expression == "" {
			return
		}
		changed, err := change(strings.TrimSpace(*expression), isMessage)
		if err != nil && first == nil {
			first = source.Faultf(source.Item(list, index)+"."+field, "%v", err)
		}
		*expression = changed
	}
	for i := range a.conditions {
		one(&a.conditions[i].Expression, a.conditionsPath, i, "expression")
	}
	for i := range a.variables {
		one(&a.variables[i].Expression, a.path+".variables", i, "expression")
	}
	for i := range a.validations {
		one(&a.validations[i].Expression, a.validationsPath, i, "expression")
		one(&a.validations[i].MessageExpression, a.validationsPath, i, "messageExpression")
	}
	for i := range a.annotations {
		one(&a.annotations[i].ValueExpression, a.path+".auditAnnotations", i, "valueExpression")
	}
	return a, first
}

// apply makes the author's CEL fit for the API server, and read the template.
func (t template) apply(a authoredCEL) (authoredCEL, error) {
	return a.edit(func(expression string, isMessage bool) (string, error) {
		expression = authored.WithoutIdleOrValue(expression, a.variables)
		if len(t.variables) == 0 {
			return expression, nil
		}
		shifted, err := t.shift.Apply(expression)
		if isMessage {
			return shifted, nil // Only its wording can differ.
		}
		return shifted, err
	})
}

// check returns a fault if some of the CEL needs Kyverno.
func (a authoredCEL) check() error {
	_, err := a.edit(func(expression string, _ bool) (string, error) { return expression, authored.Check(expression) })
	return err
}
