package rule

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Cause is why a lookup refuses a key. It is the name of the variable that holds such keys.
type Cause string

// The values of Cause.
const (
	CauseUnconfirmed Cause = "unconfirmed"
	CauseMissing     Cause = "missing"
	CauseDenied      Cause = "_denied"
	CauseUnproven    Cause = "unproven"
	CauseUnapproved  Cause = "unapproved"
	CauseUnreadable  Cause = "_unreadable"
	CauseMismatched  Cause = "_mismatched"
)

func (c Cause) validation() string { return "size(variables." + string(c) + ") == 0" }

func variable(name, expression string) admissionv1.Variable {
	return admissionv1.Variable{Name: name, Expression: expression}
}

func (c Cause) is(expression string) admissionv1.Variable { return variable(string(c), expression) }

// causeVariables sort the checked keys by why they are refused. Each key is a map that also holds its
// patterns and, from _found on, the entries among those. An underscore keeps a name apart from the author's.
func (l Lookup) causeVariables() []admissionv1.Variable {
	// An entry that allows has ended if any stamp says so. For one that denies, an update's stamps don't count, since a requester can postdate them.
	times, candidates := "variables._times", "k.patterns"
	if l.denies() {
		times, candidates = "(oldObject == null ? variables._times : variables."+ConfirmedAt+")", "(k.patterns"+l.alsoDenied()+")"
	}
	hasEnded := func(end string) string {
		return times + ".exists(t, timestamp(t) >= timestamp(" + end + "))"
	}
	list := l.param()
	variables := slices.Concat(list.variables, []admissionv1.Variable{
		variable("frozen", `variables.list.?narrowed.orValue(false) ||
variables.stamps.exists(t, timestamp(t) >= timestamp(variables.list.validUntil))`),
		variable("_agrees", list.agrees),
		CauseMismatched.is("variables._agrees ? [] : variables.checked.map(key, {'key': key})"),
		variable("_times", "variables.stamps + variables."+ConfirmedAt),
		variable("excepted", l.excepted()),
		variable("_keys", "!variables._agrees ? [] : variables.checked.map(key, {'key': dyn(key), 'patterns': dyn("+l.patterns()+")})"+list.own),
		variable("wanted", `variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
  (variables.stamped || !(k.key in variables.newKeys))))`),
		CauseUnreadable.is("variables.wanted.filter(k, size(k.patterns) == 0)"),
		variable("_found", "variables.wanted.filter(k, size(k.patterns) > 0).map(k, "+list.entries(`'key': k.key, 'patterns': k.patterns,
  'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in `+list.keep+`))`, candidates, hasEnded)+")"),
	})
	if l.denies() {
		return append(variables, denylistCauses...)
	}
	return append(variables, l.allowlistCauses(list)...)
}

var denylistCauses = []admissionv1.Variable{
	CauseDenied.is("variables._found.filter(k, size(k.entries) > 0)"),
	CauseUnconfirmed.is("variables._found.filter(k, variables.frozen && !k.kept && size(k.entries) == 0)"),
	CauseUnproven.is("variables._found.filter(k, !variables.stamped && !variables.frozen && !k.kept && size(k.entries) == 0 && k.key in variables.newKeys)"),
}

func (l Lookup) allowlistCauses(list param) []admissionv1.Variable {
	listed := "size(k.entries) > 0 && !(" + list.withheld + ")"
	return []admissionv1.Variable{
		CauseUnconfirmed.is("variables._found.filter(k, variables.frozen && !k.kept)"),
		// A key whose refusal for the freeze is waived is still judged by what the list holds.
		variable("_answered", "!variables.frozen ? variables._found : variables._found.filter(k, !variables.unconfirmed.exists(u, u.key == k.key))"),
		CauseMissing.is("variables._answered.filter(k, !(" + listed + "))"),
		variable("_listed", "variables._answered.filter(k, "+listed+")"),
		CauseUnproven.is("variables.stamped ? [] : variables._listed.filter(k, k.key in variables.newKeys && (!k.kept ||\n  " + list.ends + "))"),
		CauseUnapproved.is(l.approvalSkipped() + "variables._listed.filter(k, ![k.key].all(key, [" + list.entry + "].all(entry,\n  " + expr.Group(l.Expression) + ")))"),
	}
}

// approvalSkipped starts the search for unapproved keys. An expression that reads the Deployment or its requester can't be asked about the controller's ReplicaSet.
func (l Lookup) approvalSkipped() string {
	if l.judgesRevivalsByController() && !l.sameForReplicaSet(l.Expression) {
		return isResource("apps", "replicasets") + " && " + byDeploymentController + " ? [] :\n"
	}
	return ""
}
