package kyverno

import (
	"cmp"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/authored"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/condition"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

const endsReason = "the exception ends by itself, and a match condition can't; write a waiver in its place"

func (c *conversion) noteException(exception *manifest.Document) {
	c.note("The PolicyException %s is part of the output.", exception.Name)
	c.note("Every PolicyException in the input counts, although Kyverno may be set to read only those of some namespaces, or none. One that is made later has no effect.")
}

// exceptRule adds the exceptions of the group kyverno.io to a rule.
func (c *conversion) exceptRule(r *ruleDraft) {
	policy := c.Source.Name
	if namespace := c.namespace(); namespace != "" {
		policy = namespace + "/" + policy
	}
	for _, document := range c.exceptions {
		if document.GroupVersionKind().Group != ruleGroup {
			continue
		}
		var exception source.Object[source.Exception]
		// Even one with a fault is read as far as it can be, to learn whose conversion it stops.
		_ = document.Decode(&exception)
		named := slices.DeleteFunc(slices.Clone(r.rule.copies), func(rule ruleCopy) bool { return !exception.Spec.Names(policy, rule.name) })
		if len(named) == 0 || c.fail(decode(document, &exception, "v2", "v2beta1", "v2alpha1")) {
			continue
		}
		c.noteException(document)
		c.fail(placed(document, r.except(exception, named)))
	}
}

func (r *ruleDraft) except(exception source.Object[source.Exception], named []ruleCopy) error {
	end, err := endOf(exception.Metadata)
	if err != nil {
		return err
	}
	if r.waive(exception, named, end) {
		return nil
	}
	if end != "" {
		return source.Faultf(ttlPath, endsReason)
	}
	var kinds []string
	for _, rule := range named {
		kinds = append(kinds, rule.kinds...)
	}
	isNamed, err := r.scope.IsOneOf(kinds, "spec.exceptions")
	if err != nil {
		return err
	}
	matches, err := r.scope.Excepts(source.Match{Any: exception.Spec.Match.Any, All: exception.Spec.Match.All}, "spec.match")
	if err != nil {
		return err
	}
	// Kyverno doesn't rewrite an exception's variables for Pods' controllers.
	conditions, err := condition.Convert(exception.Spec.Conditions, "spec.conditions", r.wholePaths)
	if err != nil {
		return err
	}
	r.require(dnsName(60, "except", exception.Metadata.Name), logic.Not(logic.And(isNamed, matches, conditions.Holds, r.resolves)))
	return nil
}

const (
	ttlLabel = "cleanup.kyverno.io/ttl"
	ttlPath  = "metadata.labels[" + ttlLabel + "]"
)

// endOf returns the time at which Kyverno deletes an exception, or "" if it doesn't.
func endOf(metadata metav1.ObjectMeta) (string, error) {
	ttl, ok := metadata.Labels[ttlLabel]
	if !ok {
		return "", nil
	}
	for _, layout := range []string{"2006-01-02T150405Z", time.DateOnly} {
		if end, err := time.Parse(layout, ttl); err == nil {
			return end.Format(time.RFC3339), nil
		}
	}
	span, err := strfmt.ParseDuration(ttl)
	if err != nil || metadata.CreationTimestamp.IsZero() {
		return "", source.Faultf(ttlPath, "the exception's end can't be told; give a date, or import it from the cluster")
	}
	return metadata.CreationTimestamp.Add(span).UTC().Format(time.RFC3339), nil
}

// exceptCEL adds the exceptions of the group policies.kyverno.io to a ValidatingPolicy, and reports whether it has any.
func (c *conversion) exceptCEL(d *draft) bool {
	var excepted []logic.Bool
	for _, document := range c.exceptions {
		var exception source.Object[source.CELException]
		_ = document.Decode(&exception) // As in exceptRule.
		if document.GroupVersionKind().Group != celGroup || !exception.Spec.Names(c.Source.Kind, c.Source.Name) {
			continue
		}
		matches, err := celException(document)
		if !c.fail(placed(document, err)) {
			excepted = append(excepted, matches)
			c.noteException(document)
		}
	}
	if len(excepted) == 0 {
		return false
	}
	// An error in one exception refuses the request, unless an earlier one matched.
	judged := logic.Not(excepted[len(excepted)-1])
	for _, matches := range slices.Backward(excepted[:len(excepted)-1]) {
		judged = logic.Choose(matches, logic.False, judged)
	}
	d.require("exceptions", judged)
	return true
}

// celException is true of the requests that an exception excuses from the whole policy.
func celException(document *manifest.Document) (logic.Bool, error) {
	var exception source.Object[source.CELException]
	if err := decode(document, &exception, "v1", "v1beta1", "v1alpha1"); err != nil {
		return logic.False, err
	}
	spec := exception.Spec
	switch {
	case spec.ExpiresAt != "":
		return logic.False, source.Faultf("spec.expiresAt", endsReason)
	case exception.Metadata.Labels[ttlLabel] != "":
		return logic.False, source.Faultf(ttlPath, endsReason)
	case cmp.Or(spec.EvaluationMode, "Kubernetes") != "Kubernetes":
		return logic.False, source.Faultf("spec.evaluationMode", "only the mode Kubernetes is converted")
	case len(spec.Images)+len(spec.AllowedValues) > 0:
		return logic.False, nil // It only fills the variable exceptions, and a policy that reads that is left.
	}
	var tests []logic.Bool
	for i, c := range spec.MatchConditions {
		err := authored.Check(c.Expression)
		if err != nil || authored.Names(c.Expression, "variables") {
			return logic.False, source.Faultf(source.Item("spec.matchConditions", i)+".expression", "%v",
				cmp.Or(err, errors.New("reads variables, which Kyverno doesn't give an exception")))
		}
		tests = append(tests, logic.Text(authored.WithoutIdleOrValue(c.Expression, nil)))
	}
	return logic.And(tests...), nil
}
