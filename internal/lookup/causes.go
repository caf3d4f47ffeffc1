package lookup

import (
	"cmp"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/celfile"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Cause is why a lookup refuses a key. For each cause, the policy has one validation, and one variable that holds the keys
// refused for it.
type Cause string

// The values of Cause.
const (
	Unconfirmed Cause = "unconfirmed"
	Missing     Cause = "missing"
	Denied      Cause = "denied"
	Unproven    Cause = "unproven"
	Unapproved  Cause = "unapproved"
	Unreadable  Cause = "unreadable"
	Mismatched  Cause = "mismatched"
)

// causes has the order of the validations. Baselines and waivers name one by its index, so a new one goes last.
var causes = []Cause{Unconfirmed, Missing, Denied, Unproven, Unapproved, Unreadable, Mismatched}

// variable returns the name of the cause's variable. Some start with an underscore, so that a rule's author can still use
// the bare name for a variable.
func (c Cause) variable() string {
	if c == Denied || c == Unreadable || c == Mismatched {
		return "_" + string(c)
	}
	return string(c)
}

// IsInventorysAnswer reports whether the refusal follows from what the inventory says about the key, and not from a freeze
// or a fault. Only then is the author's own message added.
func (c Cause) IsInventorysAnswer() bool { return c == Missing || c == Denied || c == Unapproved }

// Causes returns the causes for which the lookup can refuse a key, in the order of its validations.
func (s Spec) Causes() (own []Cause) {
	never := map[Cause]bool{
		Missing:    s.Denies(),
		Denied:     !s.DeniesOutright(),
		Unapproved: s.Expression == "",
		Unreadable: s.Match == v1alpha1.MatchExact && !s.Denies(),
	}
	for _, cause := range causes {
		if !never[cause] {
			own = append(own, cause)
		}
	}
	return own
}

// MessagePrefix starts each message of a rule's lookups.
func MessagePrefix(rule string) string { return "rule " + rule + ": " }

// refusal fills the slots of refusals.cel. Its message is Prefix, the key, and Words.
type refusal struct {
	Spec
	Cause                   Cause
	Variable, Prefix, Words string
}

var keyNouns = map[v1alpha1.Match]string{
	v1alpha1.MatchPrefix: "a key of 1 to 512 bytes, with at most 128 characters before a final *",
	v1alpha1.MatchImage:  "an image",
	v1alpha1.MatchDomain: "a host",
	v1alpha1.MatchCIDR:   "an address or a block",
}

func (s Spec) refusal(cause Cause) refusal {
	inventory := "the inventory " + s.Mirror
	words := map[Cause]string{
		Unconfirmed: "can't be allowed, because " + inventory + " is unconfirmed",
		Missing:     "is not in " + inventory,
		Denied:      "is denied by " + inventory,
		Unproven:    "is allowed only until a set time, and this update doesn't show that it came before then",
		Unapproved:  "is in " + inventory + ", but is not approved for this workload",
		Unreadable:  "can't be read as " + cmp.Or(keyNouns[s.Match], "text"),
		Mismatched:  "can't be looked up, because the rule has match " + string(s.Match) + " and " + inventory,
	}
	return refusal{Spec: s, Cause: cause, Variable: cause.variable(), Prefix: MessagePrefix(s.Rule), Words: " " + words[cause]}
}

func (r refusal) validation(cel *celfile.Set) admissionv1.Validation {
	// The API server falls back on this message if the messageExpression, which names the key, fails or gives too long a
	// result.
	message := r.Prefix + "a key" + r.Words
	if r.Cause == Mismatched {
		message += " differs"
	}
	if r.Cause == Unconfirmed {
		message += "; see: vapmirror status " + r.Mirror
	}
	if r.Message != "" && r.Cause.IsInventorysAnswer() {
		message += "; " + r.Message
	}
	return admissionv1.Validation{Expression: cel.Fill("passes", r), Message: message, MessageExpression: expr.Wrap(cel.Fill("message", r))}
}

// NextStep ends the refusal of a freeze, whose reader seldom runs the mirror.
func (s Spec) NextStep() string {
	return "; try again once it answers, or ask an administrator to run: vapmirror status " + s.Mirror
}
