package preflight

import (
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/report"
)

// UnboundTraces returns a trace for each policy that has no binding, if the evaluator traces. No request reaches those.
func (e *Evaluator) UnboundTraces() (traces []report.Trace) {
	if e.options.Tracing == explain.TraceNothing {
		return nil
	}
	for _, d := range e.unbound {
		traces = append(traces, report.Trace{Policy: d.Name, Outcome: report.TraceUnmatched, By: report.ByBinding, Reason: "it has no binding"})
	}
	return traces
}
