package kyverno

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/match"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
)

// convertRules converts a ClusterPolicy or a Policy.
func (c *conversion) convertRules() {
	var policy source.Object[source.Policy]
	if c.fail(decode(c.Source, &policy, "v1", "v2beta1")) {
		return
	}
	spec := policy.Spec
	if len(spec.Rules) == 0 {
		c.fail(source.Faultf("spec.rules", "there are none"))
	}
	if spec.ApplyRules != "" && spec.ApplyRules != "All" && len(spec.Rules) > 1 {
		c.fail(source.Faultf("spec.applyRules", "only All is converted, since one policy can't know whether another applied"))
	}
	targets, err := ruleControllers(policy)
	c.fail(err)
	for i, rule := range spec.Rules {
		path := source.Item("spec.rules", i)
		if c.fail(checkRule(rule, path)) {
			continue
		}
		if strings.HasPrefix(rule.Name, "autogen-") && len(targets) > 0 {
			c.fail(source.Faultf(path+".name", "Kyverno takes a rule of this name for one that it generated; remove or rename it"))
		}
		for _, v := range variantsOf(rule, path, targets) {
			name := c.Source.Name
			if len(spec.Rules) > 1 || v.Name != rule.Name {
				name += "-" + dnsName(100, v.Name)
			}
			c.fail(c.convertVariant(spec, v, name))
		}
	}
	if cmp.Or(spec.WebhookConfiguration.FailurePolicy, spec.FailurePolicy) == string(admissionv1.Ignore) {
		c.noteIgnore()
	}
}

// checkRule returns a fault for a rule that does more than validate, or does so in a way that isn't converted.
func checkRule(rule source.Rule, path string) error {
	validate := ptr.Deref(rule.Validate, source.Validate{})
	for _, other := range []struct {
		value         json.RawMessage
		field, reason string
	}{
		{rule.Mutate, "mutate", "a validating policy can't change objects"},
		{rule.Generate, "generate", "a validating policy can't generate objects"},
		{rule.VerifyImages, "verifyImages", "a policy can't verify the signatures of images"},
		{validate.Manifests, "validate.manifests", "a policy can't verify the signatures of manifests"},
		{validate.PodSecurity, "validate.podSecurity", "isn't converted; use Pod Security admission, or bundle:pss-baseline and bundle:pss-restricted"},
		{validate.Assert, "validate.assert", "assertion trees aren't converted"},
	} {
		if source.IsSet(other.value) {
			return source.Faultf(path+"."+other.field, "%s", other.reason)
		}
	}
	if validate.CEL != nil && checksIn(validate.Check) > 0 {
		return source.Faultf(path+".validate", "has cel beside another check")
	}
	return nil
}

func (c *conversion) convertVariant(spec source.Policy, v variant, name string) error {
	// A rule judges every operation unless it says otherwise. Those that it can't refuse needn't reach the policy.
	var operations []admissionv1.OperationType
	for _, operation := range match.Operations {
		trial := conversion{Policy: c.Policy, plurals: c.plurals}
		trial.Notes = nil
		if r, err := trial.draftRule(spec, v, []admissionv1.OperationType{operation}); err != nil || !r.isIdle {
			operations = append(operations, operation)
		}
	}
	if len(operations) == 0 {
		operations = match.Operations
	}
	if len(v.Context) > 0 {
		operations = c.withoutUnnamedDeletes(operations, v)
	}
	r, err := c.draftRule(spec, v, operations)
	if err != nil {
		return err
	}
	if len(r.scope.Rules) == 0 {
		return source.Faultf(v.path+".match", "selects no request that can occur")
	}
	if r.paramRef != nil {
		c.note("The rule %s has a param. Under parameterNotFoundAction: Deny, a missing one refuses even requests that a condition leaves out or that are only audited. So a binding that only audits has Allow; change that when you enforce it.", v.Name)
	}
	for _, kind := range r.scope.Undefined {
		if r.paramRef != nil || len(r.lookups) > 0 {
			// The API server looks for a param before it reads a condition, so a missing one would stop the whole cluster.
			return source.Faultf(v.path+".match", "the resource of %s isn't known; give its CustomResourceDefinition too", kind)
		}
		c.note("The resource of the kind %s isn't known, so the policy matches every resource and tests the kind. Import its CustomResourceDefinition too for a narrower match.", kind)
	}
	c.exceptRule(r)
	r.name, r.variables = name, slices.Concat(r.variables, r.paths.Names.Added)
	return c.writeActions(spec, r)
}

// draftRule converts a rule for the requests that have one of some operations.
func (c *conversion) draftRule(spec source.Policy, v variant, operations []admissionv1.OperationType) (*ruleDraft, error) {
	scope, err := match.NewScope(v.Match, v.path+".match", operations, c.plurals)
	if err != nil {
		return nil, err
	}
	r := newRuleDraft(c, v, scope)
	if len(scope.Rules) == 0 {
		r.isIdle = true
		return r, nil
	}
	matched, err := scope.Matched(v.Match, v.path+".match")
	if err != nil {
		return nil, err
	}
	excluded, err := scope.Selects(v.Exclude, v.path+".exclude")
	if err != nil {
		return nil, err
	}
	r.require("match", matched)
	r.require("exclude", logic.Not(excluded))
	r.requireAll(spec.WebhookConfiguration.MatchConditions, false)
	if len(v.Context) > 0 {
		return r, r.addLookup()
	}
	if err := r.addPreconditions(v.Preconditions); err != nil {
		return nil, err
	}
	if v.Validate != nil && v.Validate.CEL != nil {
		return r, r.addCEL()
	}
	return r, r.addCheck()
}
