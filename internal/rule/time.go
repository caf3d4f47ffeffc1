package rule

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/rule/stamp"
)

// ConfirmedAt names a lookup's variable that holds its list's confirmedAt, or nothing if the list has none.
// No request is older than that, whatever its stamps say.
const ConfirmedAt = "_confirmedAt"

var stampVariables = []admissionv1.Variable{
	variable("stamps", "oldObject == null ? [dyn(object).metadata.creationTimestamp] :\n"+stamp.All),
	// An update can arrive with no new stamp, and then says nothing about the time.
	variable("stamped", "oldObject == null || size("+stamp.New+") > 0"),
	variable("_serverStamps", "oldObject == null ? variables.stamps :\n"+stamp.OfSetters),
}

// now fails, and so refuses the request, if the time is unknown. CEL can't raise an error, but names a missing key in one.
var now = variable("now", `timestamp(size(variables._serverStamps) > 0 && variables._serverStamps.all(t, t == variables._serverStamps[0]) ?
  variables._serverStamps[0] : {'': ''}['the request has no new time stamp that can be trusted; retry in a second, and also set an annotation, with server-side apply'])`)

// timeVariables returns the stamps and, unless the rule's author has a variable of that name, now.
func (r *Rule) timeVariables() []admissionv1.Variable {
	return r.withNow(now.Expression)
}

// timeVariables is the rule's, with a time that is never before the list was confirmed.
func (l Lookup) timeVariables() []admissionv1.Variable {
	later := "[" + now.Expression + "].map(t,\n  variables." + ConfirmedAt + ".exists(c, timestamp(c) > t) ? timestamp(variables." + ConfirmedAt + "[0]) : t)[0]"
	return append([]admissionv1.Variable{variable(ConfirmedAt, l.param().confirmedAt)}, l.rule.withNow(later)...)
}

func (r *Rule) withNow(expression string) []admissionv1.Variable {
	variables := append([]admissionv1.Variable{}, stampVariables...)
	if r.defines(now.Name) {
		return variables
	}
	return append(variables, variable(now.Name, expression), variable(expr.OldName(now.Name), "variables.now"))
}

// withoutList lets a copy of a lookup that takes no param compile, if its keys or its waivers read the time.
func withoutList(probe *admissionv1.ValidatingAdmissionPolicy) {
	probe.Spec.ParamKind = nil
	for i, v := range probe.Spec.Variables {
		if v.Name == ConfirmedAt {
			probe.Spec.Variables[i].Expression = "[]"
		}
	}
}
