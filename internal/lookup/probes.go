package lookup

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// The API server names at most one key for each cause, and none that passes. This file has the expressions and the
// variants of a policy that tell the rest. They run only in the CLI.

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

// CheckedAsText is CheckedKeys, with each key as a string.
var CheckedAsText = CheckedKeys + ".map(key, " + asText("dyn(key)") + ")"

// asText can't fail, since a requester may be able to make a key a null or a map, and that mustn't hide the others.
func asText(key string) string {
	return fmt.Sprintf("type(%[1]s) == string ? string(%[1]s) : '%%s'.format([%[1]s])", key)
}

// ProbeField is the field, added to its param, that holds the key which OneKey asks about.
const ProbeField = "vapmirrorProbe"

// OneKey returns a variant that asks about one key, in place of the object's own.
func (p *Policy) OneKey() *admissionv1.ValidatingAdmissionPolicy {
	variant := p.Definition.DeepCopy()
	redefine(variant, checkedVariable, "[dyn(params)."+ProbeField+"]")
	return variant
}

// KeysProbe returns a variant that fails on every request that the lookup applies to, and on the updates that it skips
// too. In it, the expression lookedUp gives the keys that the lookup itself judges for the request.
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

// UsageProbe returns a variant that fails on every object that has keys.
func (p *Policy) UsageProbe(name string) *admissionv1.ValidatingAdmissionPolicy {
	probe := p.withoutList(name)
	probe.Spec.MatchConditions = nil
	probe.Spec.Validations = []admissionv1.Validation{{Expression: "size(" + AllKeys + ") == 0"}}
	probe.Spec.Variables = expr.Used(probe.Spec.Variables, probe.Spec.Validations...)
	return probe
}

// withoutList returns a copy that takes no param, and so runs while the list is missing.
func (p *Policy) withoutList(name string) *admissionv1.ValidatingAdmissionPolicy {
	probe := p.Definition.DeepCopy()
	probe.ObjectMeta = metav1.ObjectMeta{Name: name}
	probe.Spec.ParamKind = nil
	redefine(probe, confirmedAtVariable, "[]") // The keys and the waivers may read the time.
	return probe
}

func redefine(policy *admissionv1.ValidatingAdmissionPolicy, variable, expression string) {
	for i, v := range policy.Spec.Variables {
		if v.Name == variable {
			policy.Spec.Variables[i].Expression = expression
		}
	}
}
