package explain

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// Tracing says which expressions get a trace.
type Tracing int

// The values of Tracing. An expression that fails is always traced, to find the place that its message names.
const (
	TraceNothing Tracing = iota
	// TraceFailures also says why a policy didn't match.
	TraceFailures
	// TraceEverything also traces the expressions of a policy that passed.
	TraceEverything
)

// traces traces one policy.
type traces struct {
	definition *definition
	rendered   *lookup.Policy
	authored   func() authored
	tracing    Tracing
}

// AttachTraces makes a policy tell its errors in its author's terms, and trace what it is asked to.
func AttachTraces(p *policy.Policy, sources Sources, tracing Tracing) {
	d := p.Definition
	t := &traces{definition: d, rendered: lookup.Read(d), tracing: tracing, authored: sync.OnceValue(func() authored { return sources.authored(d) })}
	p.Trace = t.traceFindings
	if tracing != TraceNothing {
		p.TracePass = t.tracePass
	}
}

// inquiry traces one evaluation of a policy.
type inquiry struct {
	authored
	definition *definition
	rendered   *lookup.Policy
	failure    policy.Failure
	tracer     *policy.Tracer
	// listed and faults do their work once, since many findings of a lookup need the same.
	listed func() []lookup.Listed
	faults func() []keyResult
}

// inquire runs work, unless the policy wasn't evaluated. The findings stand whatever happens in it.
func (t *traces) inquire(failure policy.Failure, work func(*inquiry)) {
	_ = panics.Try(func() (err error) {
		q := &inquiry{authored: t.authored(), definition: t.definition, rendered: t.rendered, failure: failure}
		q.listed, q.faults = sync.OnceValue(q.findListed), sync.OnceValue(q.findLookupFaults)
		q.tracer, err = failure.Tracer(q.variables)
		if err == nil {
			work(q)
		}
		return err
	})
}

func (t *traces) traceFindings(failure policy.Failure) {
	wanted := func(f report.Finding) bool { return f.Errored || t.tracing != TraceNothing }
	// To trace what the server gave up on would cost as much again, and the finding's hint says what to do.
	if failure.OverBudget || !slices.ContainsFunc(failure.Findings, wanted) {
		return
	}
	t.inquire(failure, func(q *inquiry) {
		for i := range failure.Findings {
			finding := &failure.Findings[i]
			if !wanted(*finding) {
				continue
			}
			result := q.trace(*finding)
			if finding.Errored && result.Outcome == report.TraceError {
				q.reword(finding, result)
			}
			if t.tracing != TraceNothing {
				finding.Trace = agreeing(result.Trace, *finding)
			}
		}
	})
}

// agreeing returns a trace whose outcome is the finding's. It drops steps that say otherwise, as they would mislead.
func agreeing(traced report.Trace, finding report.Finding) *report.Trace {
	outcome := report.TraceFalse
	if finding.Errored {
		outcome = report.TraceError
	}
	if traced.Outcome != outcome {
		return &report.Trace{Outcome: outcome, Reason: cmp.Or(traced.Reason, "no trace: none of the author's expressions gives this answer by itself")}
	}
	return &traced
}

func (q *inquiry) trace(finding report.Finding) keyResult {
	// The server gives a match condition's error in the place of the validations' answers.
	if finding.Errored && (finding.Validation == nil || len(q.definition.Spec.Validations) == 1) {
		if name, result := q.firstCondition(report.TraceError); name != "" {
			return keyResult{Result: result}
		}
	}
	switch {
	case q.rendered != nil:
		return q.traceLookup(finding)
	case finding.Validation != nil && *finding.Validation < len(q.checks):
		return keyResult{Result: q.tracer.Trace(q.checks[*finding.Validation])}
	default:
		return keyResult{}
	}
}

// reword tells an error in the author's terms. The server's words for a plain policy already quote the author's
// expression, so unless the fault lies in a variable they stay, and only a hint is added.
func (q *inquiry) reword(finding *report.Finding, result keyResult) {
	fault := result.Fault
	if fault == nil { // The error is withheld, but its place tells nothing of a Secret.
		if i := slices.IndexFunc(result.Steps, func(s report.TraceStep) bool { return s.Source != "" }); i >= 0 {
			finding.Hint = strings.TrimSuffix("the expression is at "+result.Steps[i].Source+"; "+finding.Hint, "; ")
		}
		return
	}
	text := fault.Text + " can't be evaluated" + result.subject + ": " + fault.Error
	fields := cmp.Or(report.Some(fault.Fields, maxFields), "none")
	switch {
	case fault.Holder == "entry" && result.entry != "":
		text += "; the attributes of the entry " + result.entry + " are: " + fields
	case fault.Holder != "":
		text += "; the fields of " + fault.Holder + " are: " + fields
	}
	if fault.Source != "" {
		text = fault.Source + ": " + text
	}
	switch {
	case q.isRendered || fault.InVariable && fault.Source != "":
		finding.Message, finding.ServerMessage = text, finding.Message
	case fault.Source != "":
		finding.Hint = strings.TrimSuffix(text+"; "+finding.Hint, "; ")
	}
}

// maxFields is how many of a map's keys an error names.
const maxFields = 20
