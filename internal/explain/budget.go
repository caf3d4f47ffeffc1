package explain

import (
	"fmt"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
)

// promisedKeys is how many keys of one object a lookup can judge within the API server's budget, under any list.
const promisedKeys = 100

// explainBudget says in plain words why the findings of an evaluation that cost too much have no answer.
func explainBudget(failure policy.Failure, isLookup bool, findings []report.Finding) {
	hint := "the API server gave up, since judging this object takes more work than it allows a policy; " + budgetAdvice(failure, isLookup)
	for i, finding := range findings {
		if finding.Errored {
			findings[i].Hint = hint
		}
	}
}

func budgetAdvice(failure policy.Failure, isLookup bool) string {
	const simplify = "make the object smaller, or have the policy's author simplify the expressions that loop over it"
	if !isLookup {
		return simplify
	}
	switch keys, err := failure.Strings(lookup.CheckedKeys); {
	case err != nil:
		return simplify
	case len(keys) > promisedKeys:
		return fmt.Sprintf("it has %d keys to look up, and a lookup is only sure to manage %d, so divide them between several objects", len(keys), promisedKeys)
	default:
		return fmt.Sprintf("it has %s to look up, and a lookup manages %d unless the rule's own expressions cost much, so have the rule's author simplify those",
			report.Count(len(keys), "key"), promisedKeys)
	}
}
