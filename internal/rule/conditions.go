package rule

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"

	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// maxConditions leaves room for ours among the 64 that a policy may have.
const maxConditions = 56

func (c *checker) checkConditionNames() {
	conditions := c.Spec.Match.Conditions
	c.require(len(conditions) <= maxConditions, "spec.match.conditions", "can have at most %d; join some with &&", maxConditions)
	taken := map[string]bool{}
	for i, condition := range conditions {
		path := fmt.Sprintf("spec.match.conditions[%d].name", i)
		c.require(len(validation.IsQualifiedName(lookup.OwnConditionPrefix+condition.Name)) == 0, path, "must be a name such as not-the-backup, of at most 63 characters")
		c.require(!taken[condition.Name], path, "is that of an earlier condition")
		taken[condition.Name] = true
	}
}

func (s *scope) checkCondition(path, source string) {
	s.check(path, &validating.ValidationCondition{Expression: source}, conditionRole)
	s.require(strings.TrimSpace(source) != "false", path, "is never true, so the rule would match nothing")
}

// scopeConditions returns the match conditions that hold the rule's namespaces, and the given ones of its author.
func (r *Rule) scopeConditions(own []admissionv1.MatchCondition) (conditions []admissionv1.MatchCondition) {
	if test := r.namespaceTest(); test != "" {
		conditions = append(conditions, admissionv1.MatchCondition{Name: lookup.NamespaceCondition, Expression: celFiles.Fill("isInNamespaces", test)})
	}
	for _, condition := range own {
		conditions = append(conditions, admissionv1.MatchCondition{Name: lookup.OwnConditionPrefix + condition.Name, Expression: strings.TrimSpace(condition.Expression)})
	}
	return conditions
}

// conditionsOfAnyKind returns the author's conditions that mean the same whatever a request is for. The no-bypass policy
// takes only those. It sees kinds such as Scale, for which another might be false and open the bypass, or fail and stop a
// controller.
func (r *Rule) conditionsOfAnyKind() []admissionv1.MatchCondition {
	return slices.DeleteFunc(slices.Clone(r.Spec.Match.Conditions), func(condition admissionv1.MatchCondition) bool {
		return !lookup.ReadsOnlyWhoAndWhere(condition.Expression)
	})
}

// withConditions adds the author's conditions to the expressions that decide which updates are checked. Otherwise an
// object could be created outside the scope, and then be moved into it unchecked.
func (r *Rule) withConditions(sources ...string) []string {
	all := slices.Clone(sources)
	for _, condition := range r.Spec.Match.Conditions {
		all = append(all, condition.Expression)
	}
	return all
}

// nameTest returns the CEL that says whether one of the names covers the namespace `ns`.
func nameTest(names []string) string {
	var tests []string
	for _, name := range names {
		if prefix, isPattern := strings.CutSuffix(name, "*"); isPattern {
			tests = append(tests, "ns.startsWith("+expr.Quote(prefix)+")")
		} else {
			tests = append(tests, "ns == "+expr.Quote(name))
		}
	}
	return "(" + strings.Join(tests, " || ") + ")"
}
