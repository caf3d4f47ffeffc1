package rule

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

var (
	writes = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}
	// nonWrites bring no object to store, so only self-contained checks can judge them.
	nonWrites = []admissionv1.OperationType{admissionv1.Delete, admissionv1.Connect}

	connectOnly = []string{"pods/exec", "pods/attach", "pods/portforward", "pods/proxy", "services/proxy", "nodes/proxy"}
)

// checkOperations gives a resource rule its default operations. A * stands for the writes alone: a check that was written
// for them would fail on every delete.
func (c *checker) checkOperations(rule *admissionv1.NamedRuleWithOperations, path string) {
	path += ".operations"
	if len(rule.Operations) == 0 || slices.Contains(rule.Operations, admissionv1.OperationAll) {
		others := slices.DeleteFunc(slices.Clone(rule.Operations), func(o admissionv1.OperationType) bool {
			return o == admissionv1.OperationAll || slices.Contains(writes, o)
		})
		rule.Operations = slices.Concat(writes, others)
	}
	hasLookup := c.Spec.Lookup != nil || len(c.Spec.Lookups) > 0
	for _, operation := range rule.Operations {
		if slices.Contains(nonWrites, operation) {
			c.require(!hasLookup, path, "must be CREATE or UPDATE in a rule with a lookup, since %s has no object to look up; check it in a rule of its own", operation)
		} else {
			c.require(slices.Contains(writes, operation), path, "must be CREATE, UPDATE, DELETE or CONNECT, not %s", operation)
		}
	}
	for _, name := range rule.Resources {
		c.require(!slices.Contains(connectOnly, name) || slices.Contains(rule.Operations, admissionv1.Connect), path, "needs CONNECT, the only operation of %s", name)
	}
	hasSubresource := slices.ContainsFunc(rule.Resources, func(name string) bool { return strings.Contains(name, "/") })
	c.require(hasSubresource || !slices.Contains(rule.Operations, admissionv1.Connect), path, "has CONNECT, which matches nothing without a subresource such as pods/exec")
}

func (r *Rule) matchesOperation(operation admissionv1.OperationType) bool {
	return slices.ContainsFunc(r.Spec.Match.ResourceRules, func(rule admissionv1.NamedRuleWithOperations) bool {
		return slices.Contains(rule.Operations, operation)
	})
}

// orNoWrite makes a condition that was written for creates and updates true of the rule's other requests.
func (r *Rule) orNoWrite(condition string) string {
	if !slices.ContainsFunc(nonWrites, r.matchesOperation) {
		return condition
	}
	return "request.operation in ['DELETE', 'CONNECT'] ||\n" + condition
}
