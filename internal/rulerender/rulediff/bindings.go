package rulediff

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// bindingChanges says how the bindings of an installed policy would change. It has something to say of every difference.
func (in *Installed) bindingChanges(p *policy, wanted []*binding) (changes []string) {
	for _, want := range wanted {
		for _, text := range bindingChange(in.bindings[want.Name], withDefaults(want)) {
			if !slices.Contains(changes, text) { // A lookup's two bindings change alike.
				changes = append(changes, text)
			}
		}
	}
	for _, have := range in.bindingsOf(p.Name) {
		// Anyone may bind a plain policy further, but a rule's file says all that the rule does.
		isOurs := isRendered(have) || ruleOf(p) != ""
		if isOurs && !slices.ContainsFunc(wanted, func(want *binding) bool { return want.Name == have.Name }) {
			changes = append(changes, fmt.Sprintf("the binding %s (%s) is not in the source, and would be left behind", have.Name, actions(have)))
		}
	}
	return changes
}

func bindingChange(have, want *binding) []string {
	if have == nil {
		return []string{"the binding " + want.Name + " is missing, and would be added"}
	}
	changes := change("actions", actions(have), actions(want))
	rest := have.Spec.DeepCopy()
	if len(changes) > 0 {
		// What a binding does without its list follows from its actions.
		rest.ValidationActions = want.Spec.ValidationActions
		if rest.ParamRef != nil && want.Spec.ParamRef != nil {
			rest.ParamRef.ParameterNotFoundAction = want.Spec.ParamRef.ParameterNotFoundAction
		}
	}
	if !equality.Semantic.DeepEqual(*rest, want.Spec) {
		changes = append(changes, fmt.Sprintf("the binding %s differs in %s", want.Name, strings.Join(differingFields(*rest, want.Spec), ", ")))
	}
	if keys := differingKeys(have, want); len(changes) == 0 && len(keys) > 0 {
		changes = append(changes, fmt.Sprintf("the binding %s differs in %s", want.Name, strings.Join(keys, ", ")))
	}
	if have.DeletionTimestamp != nil {
		changes = append(changes, "the binding "+want.Name+" is being deleted")
	}
	return changes
}

func actions(bindings ...*binding) string {
	var all []string
	for _, b := range bindings {
		for _, action := range b.Spec.ValidationActions {
			all = append(all, string(action))
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}

// listOf says which list a lookup reads, and how. It is "" for any other policy, and for a lookup with no binding.
func listOf(p *policy, bindings []*binding) string {
	kind, readsList := lint.KindRead(p)
	if !readsList || !lookup.Is(p) || len(bindings) == 0 {
		return ""
	}
	return fmt.Sprintf("%s of the mirror %s, match %s", kind, lint.MirrorOf(p, bindings[0]), lookup.MatchOf(p))
}
