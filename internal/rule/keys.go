package rule

import (
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// changedCondition names the match condition that skips the updates which don't concern a policy.
const changedCondition = "changes-what-is-checked"

// KeysPrefix starts the name of a KeysProbe, and can't start a real policy's.
const KeysPrefix = "keys:"

// KeysProbe returns a policy that fails on every request that a lookup applies to, and on the updates that it
// skips too. It takes no param, so it runs while the list is missing. In it, the expression lookedUp gives the keys
// that the lookup itself judges for the request.
func KeysProbe(lookup *admissionv1.ValidatingAdmissionPolicy) (probe *admissionv1.ValidatingAdmissionPolicy, lookedUp string) {
	probe, lookedUp = lookup.DeepCopy(), CheckedKeys
	probe.ObjectMeta = metav1.ObjectMeta{Name: KeysPrefix + lookup.Name}
	withoutList(probe)
	conditions := probe.Spec.MatchConditions
	if i := slices.IndexFunc(conditions, func(c admissionv1.MatchCondition) bool { return c.Name == changedCondition }); i >= 0 {
		lookedUp = "(" + conditions[i].Expression + ") ? " + CheckedKeys + " : []"
		probe.Spec.MatchConditions = slices.Delete(conditions, i, i+1)
	}
	probe.Spec.Validations = []admissionv1.Validation{{Expression: "false"}}
	probe.Spec.Variables = used(probe.Spec.Variables, []admissionv1.Validation{{Expression: AllKeys}, {Expression: CheckedKeys}})
	return probe, lookedUp
}

// deniedBy stands in a Denylist's refusal before the entry that denies the key.
const deniedBy = ", whose entry is "

// DenyingEntry returns the entry that one of a lookup's messages blames. It need not cover the key: it may lie inside it.
func DenyingEntry(message string) (string, bool) {
	_, rest, _ := strings.Cut(message, ": ")
	key, _ := strconv.QuotedPrefix(rest) // The key is skipped, since it could hold any words.
	_, rest, _ = strings.Cut(rest[len(key):], deniedBy)
	quoted, _ := strconv.QuotedPrefix(rest)
	entry, err := strconv.Unquote(quoted)
	return entry, err == nil
}
