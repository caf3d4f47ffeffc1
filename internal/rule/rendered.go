package rule

import (
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// ExemptionCondition names the match condition that lists a rendered lookup's exempt users.
const ExemptionCondition = "not-a-controller"

// IsLookup reports whether a policy is a rendered lookup half.
func IsLookup(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	return policy.Labels[v1alpha1.HalfLabel] == string(v1alpha1.HalfLookup) && !IsNoBypass(policy)
}

// IsRefusal tells one of a lookup's own messages from that of an expression which failed.
func IsRefusal(message string) bool { return strings.HasPrefix(message, "rule ") }

// RefusedKey returns the key that one of a lookup's messages is about.
func RefusedKey(message string) (string, bool) {
	_, rest, _ := strings.Cut(message, ": ")
	quoted, err := strconv.QuotedPrefix(rest)
	if err != nil {
		return "", false
	}
	key, err := strconv.Unquote(quoted)
	return key, err == nil
}

// The expressions that give, in a rendered lookup, the keys of an object and those that a request must look up.
const (
	AllKeys     = "variables.keys"
	CheckedKeys = "variables.checked"
)

// RefusedKeys returns the expression that gives the keys which a rendered lookup refuses.
func RefusedKeys(lookup *admissionv1.ValidatingAdmissionPolicy) string {
	var lists []string
	for i := range lookup.Spec.Validations {
		if cause := CauseOf(lookup, i); cause != "" {
			lists = append(lists, "variables."+string(cause)+".map(k, dyn(k).key)")
		}
	}
	return strings.Join(lists, " + ")
}

// ProbeField is the field, added to its param, that holds the key which OneKey asks about.
const ProbeField = "vapmirrorProbe"

// OneKey returns a variant of a lookup that asks about one key, in place of the object's own.
func OneKey(lookup *admissionv1.ValidatingAdmissionPolicy) *admissionv1.ValidatingAdmissionPolicy {
	variant := lookup.DeepCopy()
	if i := slices.IndexFunc(variant.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == "checked" }); i >= 0 {
		variant.Spec.Variables[i].Expression = "[dyn(params)." + ProbeField + "]"
	}
	return variant
}

// CauseOf returns the cause that one of a rendered lookup's validations stands for, or "".
func CauseOf(policy *admissionv1.ValidatingAdmissionPolicy, validation int) Cause {
	if !IsLookup(policy) || validation < 0 || validation >= len(policy.Spec.Validations) {
		return ""
	}
	expression := strings.TrimPrefix(policy.Spec.Validations[validation].Expression, noOwnKeys)
	if cause := Cause(strings.TrimSuffix(strings.TrimPrefix(expression, "size(variables."), ") == 0")); cause.validation() == expression {
		return cause
	}
	return ""
}

// MatchOf returns how a rendered lookup matches its keys.
func MatchOf(lookup *admissionv1.ValidatingAdmissionPolicy) v1alpha1.Match {
	return v1alpha1.Match(lookup.Annotations[v1alpha1.MatchAnnotation]).OrDefault()
}

// IsUntestable reports whether a validation is one of the rendered guards that say nothing of the rule
// itself: against a request with no time stamp, a key that can't be read, or a list of another match.
func IsUntestable(policy *admissionv1.ValidatingAdmissionPolicy, validation int) bool {
	return slices.Contains([]Cause{CauseUnproven, CauseUnreadable, CauseMismatched}, CauseOf(policy, validation))
}

// ReadsNamespaceLabels reports whether a policy was rendered from a rule that reads more of a namespace than its name.
func ReadsNamespaceLabels(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	var sources []string
	for _, validation := range policy.Spec.Validations {
		sources = append(sources, validation.Expression)
	}
	return policy.Labels[v1alpha1.RuleLabel] != "" &&
		len(without(pathsRead(expr.NewScope(policy.Spec.Variables).Reads(sources...), "namespaceObject"), fixedInNamespace)) > 0
}

// UsagePrefix starts the name of a UsageProbe, and can't start a real policy's.
const UsagePrefix = "usage:"

// UsageProbe returns a policy that fails on every object that has keys for a lookup.
func UsageProbe(lookup *admissionv1.ValidatingAdmissionPolicy, mirror string) *admissionv1.ValidatingAdmissionPolicy {
	probe := lookup.DeepCopy()
	probe.ObjectMeta = metav1.ObjectMeta{Name: UsagePrefix + mirror}
	probe.Spec.MatchConditions = nil
	withoutList(probe)
	probe.Spec.Validations = []admissionv1.Validation{{Expression: "size(" + AllKeys + ") == 0"}}
	probe.Spec.Variables = used(probe.Spec.Variables, probe.Spec.Validations)
	return probe
}
