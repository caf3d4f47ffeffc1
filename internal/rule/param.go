package rule

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// param is the CEL that reads a lookup's list, in one of its shapes. Where it speaks of a key, that is `k`.
type param struct {
	// variables define list, which has the lease, the match and the exceptions as an Allowlist's spec has them.
	variables []admissionv1.Variable
	// confirmedAt gives a list of the time at which the inventory last answered, if it ever has.
	confirmedAt string
	// agrees says that the param is what the rule expects.
	agrees string
	// own follows a list of keys, and leaves those that this param judges.
	own           string
	keep, lengths string
	// entries returns a map of some fields and 'entries', which holds the candidates that are listed and haven't ended.
	entries func(fields, candidates string, hasEnded func(end string) string) string
	// entry is the attributes of the first of those entries, and withheld says that it allows nothing.
	entry, withheld string
	// ends says that one of the key's patterns is an entry that has an end.
	ends string
	// inside returns the entries that a Denylist's index has for a wide key, followed by a call on that list.
	inside func(call string) string
}

var expires = expr.Quote(v1alpha1.ExpiresAttribute)

func (l Lookup) param() param {
	if l.Packed != nil {
		return l.packedParam()
	}
	const entry = "variables.list.entries[k.entries[0]]"
	return param{
		variables:   []admissionv1.Variable{variable("list", "dyn(params).spec")},
		confirmedAt: "has(dyn(params).spec.confirmedAt) ? [dyn(params).spec.confirmedAt] : []",
		agrees:      "variables.list.?match.orValue('Exact') == " + expr.Quote(string(l.Match)),
		keep:        "variables.list.keep",
		lengths:     "variables.list.lengths",
		entries: func(fields, candidates string, hasEnded func(string) string) string {
			return `{` + fields + `,
  'entries': dyn(` + candidates + `.filter(p, p in variables.list.entries && !(` + expires + ` in variables.list.entries[p] &&
    ` + hasEnded("variables.list.entries[p]["+expires+"]") + `)))}`
		},
		entry:    entry,
		withheld: expr.Quote(v1alpha1.WithheldAttribute) + " in " + entry,
		ends:     "k.patterns.exists(p, p in variables.list.entries && " + expires + " in variables.list.entries[p])",
		inside: func(call string) string {
			return `[k.patterns.filter(p, p in variables.list.within)].map(wider, size(wider) == 0 ? [] :
      variables.list.within[wider[0]].split('\n')` + call + `)[0]`
		},
	}
}
