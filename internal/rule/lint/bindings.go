package lint

import (
	"fmt"

	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
)

const applyAllFix = "apply all that vapmirror render writes, and edit a lookup's two bindings together"

// checkBindings finds the requests for which a rendered lookup reads only a part of its list. Bindings may differ in
// what they match and do, as while a rule is rolled out, so each one needs a partner that agrees with it.
func (l *linter) checkBindings() {
	if !l.readsShards() {
		return
	}
	for _, b := range l.bindings {
		ref := b.Spec.ParamRef
		if ref == nil { // That is NoParamRef.
			continue
		}
		if expected := lookup.NamespaceOf(l.policy); ref.Namespace != expected {
			where := "the namespace " + ref.Namespace
			if ref.Namespace == "" {
				where = "each request's own namespace"
			}
			l.report(WrongParamRef, b, "spec.paramRef.namespace", fmt.Sprintf("the binding looks for the list in %s, and the policy expects it in %s", where, expected),
				"render the rule again, with --operator-namespace if the controller runs elsewhere")
			continue
		}
		switch mirror, role, selects := param.SelectedBy(b); {
		case !selects || role == param.RoleTimer:
			l.report(WrongParamRef, b, "spec.paramRef",
				"the binding doesn't select a list's head or shards by their label alone, and what it leaves out refuses nothing", applyAllFix)
		case role == param.RoleShard && lookup.Partner(b, l.bindings) == nil:
			l.report(HeadUnbound, b, "spec.paramRef.selector",
				"no binding selects the head of "+mirror+" for the same requests and actions, so the last list stays in force if the controller dies", applyAllFix)
		case role == param.RoleHead && lookup.Partner(b, l.bindings) == nil:
			l.report(ShardUnbound, b, "spec.paramRef.selector",
				"no binding selects the shards of "+mirror+" for the same requests and actions, so every key is admitted while the lease lasts", applyAllFix)
		}
	}
}

// readsShards reports whether the policy is a lookup that reads its list through a head and shards.
func (l *linter) readsShards() bool {
	_, reads := lookup.KindOf(l.policy)
	return reads
}

// repeatsPartner reports whether a binding selects a head, and has a partner for the shards. What is wrong with both is
// reported only of the partner.
func (l *linter) repeatsPartner(b *binding) bool {
	_, role, _ := param.SelectedBy(b)
	return role == param.RoleHead && lookup.Partner(b, l.bindings) != nil
}
