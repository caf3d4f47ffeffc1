package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

func (l *linter) checkLookup() {
	// An empty Denylist is meant to admit. Its lease is what makes it fail closed.
	switch kind, _ := KindRead(l.policy); {
	case kind == v1alpha1.KindAllowlist && lookup.AllowsMissing(l.policy):
		l.report(UnguardedShrink, nil, "spec.paramKind",
			"under onMissing: Allow a lost entry frees its key, and the mirror of an Allowlist publishes every loss at once",
			"use a mirror with list: Denylist, which holds back a list that shrinks, and give the lookup that list too")
	case kind == v1alpha1.KindAllowlist || TakesConfigMap(l.policy) && kind != v1alpha1.KindDenylist:
		l.checkEmpty()
	}
	if !l.isMirrored() {
		return
	}
	list, lease := expr.Path{"params", "spec", "entries"}, expr.Path{"params", "spec", "validUntil"}
	if TakesConfigMap(l.policy) {
		list = expr.Path{"params", "data"}
		lease = expr.Path{"params", "metadata", "annotations", "vapmirror.io/valid-until"}
	}
	var checks []string
	for _, validation := range l.policy.Spec.Validations {
		checks = append(checks, validation.Expression)
	}
	stamps := []expr.Path{{"object", "metadata", "creationTimestamp"}, {"object", "metadata", "managedFields"}}
	if reads := l.scope.Reads(checks...); !reads.Touches(lease) || !slices.ContainsFunc(stamps, reads.Touches) {
		l.report(IgnoresLease, nil, "spec.validations",
			"no validation compares the request's time stamp with the lease, so the last list stays in force if the controller dies",
			"compare metadata.creationTimestamp and managedFields[].time with "+expr.Optional(lease[0], lease[1:])+", as vapmirror render does")
	}
	for i, variable := range l.policy.Spec.Variables {
		l.checkLoop(fmt.Sprintf("spec.variables[%d].expression", i), variable.Expression, list)
	}
	for i, condition := range l.policy.Spec.MatchConditions {
		l.checkLoop(fmt.Sprintf("spec.matchConditions[%d].expression", i), condition.Expression, list)
	}
	for i, source := range checks {
		l.checkLoop(fmt.Sprintf("spec.validations[%d].expression", i), source, list)
	}
}

// checkLoop finds an expression that loops over the whole list.
func (l *linter) checkLoop(path, source string, list expr.Path) {
	tree, err := expr.Parse(source)
	if err != nil {
		return
	}
	scans := false
	expr.Walk(tree.Root(), func(node ast.Expr, _ []string) bool {
		if node.Kind() == ast.CallKind && expr.Loop(node.AsCall()) > 0 {
			scans = scans || slices.Equal(l.underlyingPath(node.AsCall().Target()), list)
		}
		return true
	})
	if scans {
		l.report(ScansParam, nil, path, "this loops over the whole list on every request, which takes half a second at 10,000 entries",
			"look the key up instead: key in "+list[0]+"."+strings.Join(list[1:], "."))
	}
}

// underlyingPath returns the path that a node stands for, through variables and orValue.
func (l *linter) underlyingPath(node ast.Expr) expr.Path {
	if node.Kind() == ast.CallKind && node.AsCall().FunctionName() == "orValue" {
		return l.underlyingPath(node.AsCall().Target())
	}
	path, _ := expr.PathOf(node)
	path = l.scope.Resolve(path)
	if definition := l.scope.Variable(path); definition != nil {
		return l.underlyingPath(definition)
	}
	return path
}

// checkEmpty finds a policy that admits everything once the list has narrowed to nothing.
func (l *linter) checkEmpty() {
	const fix = "write the lookup as key in the list, with no alternative for an empty one"
	params := expr.Path{"params"}
	for i, condition := range l.policy.Spec.MatchConditions {
		if l.scope.Touches(params, condition.Expression) && l.whenEmpty(condition.Expression) == isFalse {
			l.report(PassesWhenEmpty, nil, fmt.Sprintf("spec.matchConditions[%d].expression", i), "this condition skips the policy when the list is empty, so narrowing admits everything", fix)
			return
		}
	}
	entries, first := expr.Path{"params", "spec", "entries"}, -1
	if TakesConfigMap(l.policy) {
		entries = expr.Path{"params", "data"}
	}
	for i, validation := range l.policy.Spec.Validations {
		if !l.scope.Touches(entries, validation.Expression) {
			continue
		}
		if l.whenEmpty(validation.Expression) != isTrue {
			return
		}
		if first < 0 {
			first = i
		}
	}
	if first >= 0 {
		l.report(PassesWhenEmpty, nil, fmt.Sprintf("spec.validations[%d].expression", first), "this passes for any object when the list is empty, so narrowing admits everything", fix)
	} else if l.isMirrored() {
		l.report(PassesWhenEmpty, nil, "spec.validations", "no validation reads the list, so narrowing changes nothing", fix)
	}
}
