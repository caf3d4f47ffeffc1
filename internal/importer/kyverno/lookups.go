package kyverno

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/authored"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/membership"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// maxWrittenOut bounds an expression into which variables are written, since each may double its length.
const maxWrittenOut = 100_000

// takeLookups moves the validations of a ValidatingPolicy that test membership in other objects into the draft, and returns
// the rest. It is a fault if that still needs Kyverno.
func (c *conversion) takeLookups(d *draft, cel authoredCEL) (authoredCEL, error) {
	fault := cel.check()
	if fault == nil || c.namespace() != "" {
		return cel, fault
	}
	rest := cel
	rest.variables, rest.validations = nil, nil
	var readers []admissionv1.Variable
	writeOut := func(expression string) string {
		for _, reader := range readers {
			if len(expression)+len(reader.Expression) < maxWrittenOut {
				expression = authored.Replace(expression, expr.Path{"variables", reader.Name}, expr.Group(reader.Expression))
			}
		}
		return expression
	}
	for _, v := range cel.variables {
		if whole := writeOut(v.Expression); authored.Names(whole, "resource") {
			readers = append(readers, admissionv1.Variable{Name: v.Name, Expression: whole})
		} else {
			rest.variables = append(rest.variables, v)
		}
	}
	for _, v := range cel.validations {
		if authored.Names(writeOut(v.MessageExpression), "resource") {
			v.MessageExpression = ""
		}
		whole := writeOut(v.Expression)
		if !authored.Names(whole, "resource") {
			rest.validations = append(rest.validations, v)
			continue
		}
		lookup, ok := membership.InCEL(whole, c.kindOf)
		if !ok || authored.Check(lookup.Keys) != nil {
			return cel, fault
		}
		lookup.Message = oneLine(v.Message)
		d.lookups = append(d.lookups, lookup)
	}
	if len(d.lookups) == 0 || rest.check() != nil {
		return cel, fault
	}
	return rest, nil
}

func (c *conversion) kindOf(apiVersion, resource string) string {
	for _, builtin := range kinds.Builtin(kinds.Newest) {
		if builtin.APIVersion() == apiVersion && builtin.Plural == resource {
			return builtin.Kind
		}
	}
	for kind, plural := range c.plurals {
		if plural == resource && kind.Group == schema.FromAPIVersionAndKind(apiVersion, "").Group {
			return kind.Kind
		}
	}
	return ""
}

// writeRule writes a draft that has lookups as a SplitRule with its mirrors.
func (c *conversion) writeRule(d draft, part *converted.Part) error {
	maxStaleness, err := time.ParseDuration(c.options.MaxStaleness)
	if err != nil {
		return source.Faultf(d.path, "reads a list from other objects, which becomes a mirror; choose how old that may be with --max-staleness")
	}
	if err := d.fitsRule(); err != nil {
		return err
	}
	rule := &v1alpha1.SplitRule{APIVersion: ourVersion, Kind: "SplitRule", Metadata: metav1.ObjectMeta{Name: d.name}}
	rule.Spec = v1alpha1.SplitRuleSpec{
		Actions:   d.actions,
		Match:     v1alpha1.RuleMatch{ResourceRules: d.constraints.ResourceRules, NamespaceSelector: d.constraints.NamespaceSelector, Conditions: d.conditions},
		Variables: d.usedVariables(),
	}
	for _, v := range d.validations {
		check := v1alpha1.RuleCheck{Expression: v.Expression, MessageExpression: v.MessageExpression}
		if v.MessageExpression == "" {
			check.Message = v.Message
		}
		rule.Spec.SelfContained = append(rule.Spec.SelfContained, check)
	}
	for i, lookup := range d.lookups {
		name, mirror := fmt.Sprint("list-", i+1), d.name
		if len(d.lookups) > 1 {
			mirror += "-" + name
		}
		part.Mirrors = append(part.Mirrors, mirrorFor(lookup, mirror, maxStaleness))
		// Kyverno exempts no controller, and judges every update.
		rule.Spec.Lookups = append(rule.Spec.Lookups, v1alpha1.NamedLookup{Name: name, Keys: lookup.Keys,
			RuleLookup: v1alpha1.RuleLookup{Mirror: mirror, List: lookup.List, Message: lookup.Message, When: v1alpha1.WhenAlways}})
		c.note("The list comes from a mirror of the kind %s, which the chart's sourceKinds must allow. It lags a change, and in an outage stays in force for %s. After that the rule refuses every key.",
			lookup.Source.Kind, c.options.MaxStaleness)
	}
	c.note("A SplitRule skips kube-system, the controller's namespace, and an update that changes nothing that it reads.")
	part.Rule = rule
	return nil
}

func (d *draft) fitsRule() error {
	selector := ptr.Deref(d.constraints.ObjectSelector, metav1.LabelSelector{})
	isWrite := func(o admissionv1.OperationType) bool { return o == admissionv1.Create || o == admissionv1.Update }
	var reason string
	switch {
	case len(selector.MatchLabels)+len(selector.MatchExpressions)+len(d.constraints.ExcludeResourceRules) > 0:
		reason = "has no objectSelector or excludeResourceRules"
	case len(d.annotations) > 0:
		reason = "has no auditAnnotations"
	}
	for _, rule := range d.constraints.ResourceRules {
		if slices.ContainsFunc(rule.Operations, func(o admissionv1.OperationType) bool { return !isWrite(o) }) {
			reason = cmp.Or(reason, "judges only CREATE and UPDATE")
		}
	}
	if reason != "" {
		return source.Faultf(d.path, "needs a lookup, and a rule with a lookup %s", reason)
	}
	return nil
}

func mirrorFor(lookup membership.Lookup, name string, maxStaleness time.Duration) *v1alpha1.InventoryMirror {
	return &v1alpha1.InventoryMirror{
		TypeMeta:   metav1.TypeMeta{APIVersion: ourVersion, Kind: "InventoryMirror"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1alpha1.InventoryMirrorSpec{
			List: lookup.List, Source: v1alpha1.Source{Kubernetes: &lookup.Source}, Select: lookup.Select,
			MaxStaleness: metav1.Duration{Duration: maxStaleness},
			Guards:       v1alpha1.Guards{MinEntries: ptr.To[int32](0)}, // To Kyverno an empty list is a list like any other.
		},
	}
}
