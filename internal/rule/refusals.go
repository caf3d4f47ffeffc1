package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// refusals returns the lookup's validations. Baselines name one by its index, so a new one goes last.
func (l Lookup) refusals() []admissionv1.Validation {
	inventory, quotedEntry := " the inventory "+l.Mirror, "strings.quote(k.entries[0])"
	listed := l.refusal(CauseMissing, " is not in"+inventory, l.advice(CauseMissing))
	switch {
	case l.denies() && l.Match == v1alpha1.MatchExact:
		listed = l.refusal(CauseDenied, " is denied by"+inventory, l.advice(CauseDenied))
	case l.denies():
		listed = l.refusal(CauseDenied, " is denied by"+inventory, "'"+deniedBy+"' + "+quotedEntry, l.advice(CauseDenied))
	}
	validations := []admissionv1.Validation{
		l.refusal(CauseUnconfirmed, " can't be allowed, because"+inventory+" is unconfirmed",
			`(has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
  (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil))`),
		listed,
		l.refusal(CauseUnproven, " is new to this object, and the request has no new time stamp to compare with the lease",
			`(request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
  '; here, use a key that the Pod already has, or one that the mirror keeps')`),
	}
	if l.Expression != "" {
		entry := ""
		if l.Match != v1alpha1.MatchExact {
			entry = "' by the entry ' + " + quotedEntry
		}
		validations = append(validations, l.refusal(CauseUnapproved, " is in"+inventory+", but is not approved for this workload", entry, l.advice(CauseUnapproved)))
	}
	if noun := keyNouns[l.Match]; noun != "" || l.denies() {
		validations = append(validations, l.refusal(CauseUnreadable, " can't be read as "+cmp.Or(noun, "text")))
	}
	return append(validations, l.refusal(CauseMismatched, " can't be looked up, because the rule has match "+string(l.Match)+" and"+inventory+" has another",
		"', ' + variables.list.?match.orValue('Exact')"))
}

var keyNouns = map[v1alpha1.Match]string{
	v1alpha1.MatchPrefix: "a key of 1 to 512 bytes, with at most 128 characters before a final *",
	v1alpha1.MatchImage:  "an image", v1alpha1.MatchDomain: "a host", v1alpha1.MatchCIDR: "an address or a block",
}

func (c Cause) isTheInventorysAnswer() bool {
	return c == CauseMissing || c == CauseDenied || c == CauseUnapproved
}

// refusal names only the first key: several containers often share one, and the size of a message is limited.
// The details are CEL, in which that key is `k`.
func (l Lookup) refusal(cause Cause, words string, details ...string) admissionv1.Validation {
	prefix := "rule " + l.rule.Metadata.Name + ": "
	parts := append([]string{expr.Quote(prefix) + " + strings.quote(string(k.key)) + " + expr.Quote(words)}, details...)
	passes := cause.validation()
	if l.Packed != nil && l.Packed.Shards > 1 && cause != CauseMismatched {
		passes = noOwnKeys + passes
	}
	validation := admissionv1.Validation{
		Expression: passes, Message: prefix + "a key" + words,
		MessageExpression: fmt.Sprintf("%s ? '' : [variables.%s[0]].map(k, %s)[0]", passes, cause,
			strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " +\n  ")),
	}
	if l.Message != "" && cause.isTheInventorysAnswer() {
		validation.Message += "; " + oneLine(l.Message)
	}
	return validation
}

// advice returns the CEL of the author's own words. A key that is missing has no entry for them to read.
func (l Lookup) advice(cause Cause) string {
	readsEntry := l.reads(l.MessageExpression).Field("entry") != nil
	switch {
	case l.MessageExpression != "" && !readsEntry:
		return "'; ' + [k.key].map(key, " + expr.Group(l.MessageExpression) + ")[0]"
	case l.MessageExpression != "" && cause != CauseMissing:
		return "'; ' + [k.key].map(key, [" + l.param().entry + "].map(entry, " + expr.Group(l.MessageExpression) + ")[0])[0]"
	case l.Message != "":
		return expr.Quote("; " + oneLine(l.Message))
	default:
		return ""
	}
}

// Causes returns the number of the lookup's validations.
func (l Lookup) Causes() int { return len(l.refusals()) }
