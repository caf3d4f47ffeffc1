package explain

import (
	"cmp"
	"fmt"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/apiserver/trace"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
)

// renderedConditions says, for each match condition that rendering adds, what it means when it is false.
var renderedConditions = map[string]string{
	lookup.ExemptionCondition:     "the lookup exempts the user who makes the request",
	lookup.NamespaceCondition:     "the namespace is outside the rule's",
	lookup.ChangedCondition:       "the update changes nothing that the rule reads",
	"not-only-a-status":           "the request changes only a status",
	"not-a-mirror-pod":            "it is a mirror Pod that a node writes",
	"has-a-template":              "the object has no Pod template",
	"is-a-shard-or-may-be-frozen": "the list has no shard to ask, and isn't frozen",
}

// maxPassedKeys is how many of the keys that passed a lookup are traced.
const maxPassedKeys = 5

// tracePass says how a policy that was evaluated came to have no finding.
func (t *traces) tracePass(evaluation policy.Failure) report.Trace {
	passed := report.Trace{Policy: t.definition.Name, Outcome: report.TraceTrue}
	t.inquire(evaluation, func(q *inquiry) {
		if !evaluation.Validated || evaluation.IgnoresError {
			q.traceConditions(&passed)
		}
		if passed.Outcome == report.TraceTrue && (evaluation.IgnoresError || t.tracing == TraceEverything) {
			q.traceChecks(&passed, t.tracing)
		}
	})
	return passed
}

// traceConditions finds the match condition that kept the validations from running. As in the server, one that is false
// counts before one that fails.
func (q *inquiry) traceConditions(passed *report.Trace) {
	reason := "its match condition %s is false"
	name, result := q.firstCondition(report.TraceFalse)
	if name == "" {
		reason = "its match condition %s fails, and its failurePolicy is Ignore"
		name, result = q.firstCondition(report.TraceError)
	}
	if name == "" {
		return
	}
	passed.Outcome, passed.By = report.TraceUnmatched, report.ByMatchConditions
	passed.Reason, passed.Steps = fmt.Sprintf(reason, name), result.Steps
	if _, isAuthors := q.conditions[name]; !isAuthors {
		passed.Reason = cmp.Or(renderedConditions[name], passed.Reason)
	}
}

// firstCondition returns the first match condition that has an outcome, or "". One that rendering added gets no steps.
func (q *inquiry) firstCondition(outcome report.TraceOutcome) (name string, result trace.Result) {
	for _, condition := range q.definition.Spec.MatchConditions {
		own, isAuthors := q.conditions[condition.Name]
		result := q.tracer.Trace(trace.Expression{Text: condition.Expression, Source: own.Source})
		if result.Outcome != outcome {
			continue
		}
		if !isAuthors {
			result.Steps, result.Fault = nil, nil
			result.Reason = "it is the match condition " + condition.Name + ", which rendering adds"
		}
		return condition.Name, result
	}
	return "", trace.Result{}
}

func (q *inquiry) traceChecks(passed *report.Trace, tracing Tracing) {
	if q.failure.IgnoresError {
		passed.Outcome, passed.Reason = report.TraceError, "an expression fails, and its failurePolicy is Ignore"
	}
	for _, check := range q.checks {
		result := q.tracer.Trace(check)
		// A rule skips a check on an update that doesn't concern it, so one that is false here didn't run.
		if result.Outcome == report.TraceTrue && tracing == TraceEverything || result.Outcome == report.TraceError && q.failure.IgnoresError {
			passed.Steps = append(passed.Steps, result.Steps...)
		}
	}
	if q.rendered == nil {
		return
	}
	passed.Steps = append(passed.Steps, q.tracer.Trace(q.keys).Steps...)
	for _, listed := range q.listed()[:min(len(q.listed()), maxPassedKeys)] {
		if result := q.traceApproval(listed); result.Outcome == report.TraceTrue {
			passed.Steps = append(passed.Steps, result.Steps...)
		}
	}
}
