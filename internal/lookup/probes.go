package lookup

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// A lookup's messages name at most one key for each cause, and no key that passes. This file has the expressions, and the
// altered copies of a policy (probes), that reveal the other keys. They run only in the CLI.

// The expressions that give the keys of an object, and those that a request must look up.
const (
	AllKeys     = "variables.keys"
	CheckedKeys = "variables." + checkedVariable
)

// Refusal is one key that a lookup refuses.
type Refusal struct {
	Cause Cause
	Key   string
	// Entry is the entry that denies the key. It need not cover the key: it may lie inside it.
	Entry string
}

// Refusals returns a request's refusals, with the keys of each cause in the policy's order. evaluate runs an expression
// that gives a list of lists of strings, on that request and with the policy's variables.
func (p *Policy) Refusals(evaluate func(expression string) ([][]string, error)) ([]Refusal, error) {
	var lists []string
	for _, cause := range causes {
		if !slices.Contains(p.Causes, cause) {
			continue
		}
		entry := "''"
		if cause == Denied {
			entry = "string(dyn(k).entries[0])"
		}
		lists = append(lists, fmt.Sprintf("variables.%s.map(k, [%s, %s, %s])", cause.variable(), expr.Quote(string(cause)), asText("dyn(k).key"), entry))
	}
	rows, err := evaluate(strings.Join(lists, " + "))
	refusals := make([]Refusal, len(rows))
	for i, row := range rows {
		refusals[i] = Refusal{Cause: Cause(row[0]), Key: row[1], Entry: row[2]}
	}
	return refusals, err
}

// asText returns CEL that turns a key of any type into a string. A requester may be able to make one key a null or a map,
// and an error on that key would hide all the others.
func asText(key string) string {
	return fmt.Sprintf("type(%[1]s) == string ? string(%[1]s) : '%%s'.format([%[1]s])", key)
}

// ProbeField is the field that a caller adds to the param, to tell the policy from OneKey which key to look up.
const ProbeField = "vapmirrorProbe"

// OneKey returns a variant that asks about one key, in place of the object's own.
func (p *Policy) OneKey() *admissionv1.ValidatingAdmissionPolicy {
	variant := p.Definition.DeepCopy()
	redefine(variant, checkedVariable, "[dyn(params)."+ProbeField+"]")
	return variant
}

// AssumingTimeIsShown returns a variant of a lookup for telling which fields its refusals depend on. The lookup itself
// goes through all of an update to see whether it shows its time, and so seems to depend on every field.
func AssumingTimeIsShown(policy *admissionv1.ValidatingAdmissionPolicy) *admissionv1.ValidatingAdmissionPolicy {
	variant := policy.DeepCopy()
	redefine(variant, "_showsTime", "true")
	return variant
}

// KeysProbe returns a copy that always fails, so that a caller can read its variables. It also runs on the updates that
// the lookup skips because they change nothing that it checks. lookedUp is an expression to evaluate in the copy: it gives
// the keys that the real lookup would judge for the request.
func (p *Policy) KeysProbe(name string) (probe *admissionv1.ValidatingAdmissionPolicy, lookedUp string) {
	probe, lookedUp = p.withoutList(name), CheckedKeys
	conditions := probe.Spec.MatchConditions
	if i := slices.IndexFunc(conditions, func(c admissionv1.MatchCondition) bool { return c.Name == ChangedCondition }); i >= 0 {
		lookedUp = expr.Group(conditions[i].Expression) + " ? " + CheckedKeys + " : []"
		probe.Spec.MatchConditions = slices.Delete(conditions, i, i+1)
	}
	probe.Spec.Validations = []admissionv1.Validation{{Expression: "false"}}
	probe.Spec.Variables = expr.Used(probe.Spec.Variables, admissionv1.Validation{Expression: AllKeys + " + " + CheckedKeys})
	return probe, lookedUp
}

// UsageProbe returns a variant that fails on every object in the rule's namespaces that has keys.
func (p *Policy) UsageProbe(name string) *admissionv1.ValidatingAdmissionPolicy {
	probe := p.withoutList(name)
	probe.Spec.MatchConditions = slices.DeleteFunc(probe.Spec.MatchConditions, func(c admissionv1.MatchCondition) bool { return c.Name != NamespaceCondition })
	probe.Spec.Validations = []admissionv1.Validation{{Expression: "size(" + AllKeys + ") == 0"}}
	probe.Spec.Variables = expr.Used(probe.Spec.Variables, probe.Spec.Validations...)
	return probe
}

// withoutList returns a copy that takes no param, and so runs while the list is missing.
func (p *Policy) withoutList(name string) *admissionv1.ValidatingAdmissionPolicy {
	probe := p.Definition.DeepCopy()
	probe.ObjectMeta = metav1.ObjectMeta{Name: name}
	probe.Spec.ParamKind, probe.Spec.AuditAnnotations = nil, nil
	probe.Spec.MatchConditions = slices.DeleteFunc(probe.Spec.MatchConditions, func(c admissionv1.MatchCondition) bool { return c.Name == paramCondition })
	// Which waivers count depends on the param. The copy honours those that a shard would.
	redefine(probe, isHeadVariable, "false")
	redefine(probe, timerVariable, "false")
	redefine(probe, annotationsVariable, "{'': dyn('')}")
	redefine(probe, "_confirmedAt", "[]") // In a policy of an earlier release, the keys and the waivers read this.
	return probe
}

func redefine(policy *admissionv1.ValidatingAdmissionPolicy, variable, expression string) {
	for i, v := range policy.Spec.Variables {
		if v.Name == variable {
			policy.Spec.Variables[i].Expression = expression
		}
	}
}
