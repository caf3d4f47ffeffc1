package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/apiserver/trace"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
)

// keyResult is a trace that may be about one key of a lookup.
type keyResult struct {
	trace.Result
	// subject completes "it can't be evaluated", and entry is the quoted name of the key's entry.
	subject, entry string
}

// traceLookup traces the author's expression for the key that it refused. For any other refusal, the list has decided,
// and all that the author wrote is the expression for the keys.
func (q *inquiry) traceLookup(finding report.Finding) keyResult {
	if finding.Errored {
		faults := q.faults()
		if len(faults) == 0 {
			return keyResult{}
		}
		// Keys may fail in different ways, and CEL's error is all that ties a finding to one of them.
		own := slices.IndexFunc(faults, func(r keyResult) bool { return r.Fault != nil && strings.HasSuffix(finding.Message, r.Fault.Error) })
		return faults[max(own, 0)]
	}
	if q.rendered.Cause(finding.Validation) == lookup.Unapproved && q.approval.Text != "" {
		if i := slices.IndexFunc(q.listed(), func(l lookup.Listed) bool { return l.Key == finding.Subject }); i >= 0 {
			return q.traceApproval(q.listed()[i])
		}
	}
	result := q.tracer.Trace(q.keys)
	result.Outcome = report.TraceFalse
	if finding.KeyUse == report.KeyRefused {
		key := report.TraceStep{Expression: "key", Value: quoted(finding.Subject), Note: string(q.rendered.Cause(finding.Validation))}
		result.Steps = slices.Insert(result.Steps, 0, key)
	}
	return keyResult{Result: result}
}

func quoted(key string) string { return fmt.Sprintf("%.200q", key) }

// findListed returns nothing if the keys come from a Secret.
func (q *inquiry) findListed() []lookup.Listed {
	if q.approval.Text == "" || q.failure.IsSecret(lookup.AllKeys) {
		return nil
	}
	listed, _ := q.rendered.Listed(q.failure.Rows) // The trace then shows only the expression for the keys.
	return listed
}

// traceApproval gives the expression all of the entry's attributes. The policy decodes only those that it reads, and
// so doesn't know which others there are.
func (q *inquiry) traceApproval(listed lookup.Listed) keyResult {
	attributes, err := param.DecodeAttributes(listed.End, listed.Attributes)
	if err != nil {
		return keyResult{}
	}
	entry := quoted(listed.Entry)
	result := q.tracer.Trace(q.approval, trace.Local{Name: "key", Value: listed.Key}, trace.Local{Name: "entry", Value: attributes, Note: "the entry " + entry})
	return keyResult{Result: result, subject: " for the key " + quoted(listed.Key), entry: entry}
}

// findLookupFaults returns the failure of the expression for the keys or, if that has none, those of single keys.
func (q *inquiry) findLookupFaults() (faults []keyResult) {
	if result := q.tracer.Trace(q.keys); result.Outcome == report.TraceError {
		return []keyResult{{Result: result}}
	}
	for _, listed := range q.listed() {
		if result := q.traceApproval(listed); result.Outcome == report.TraceError {
			faults = append(faults, result)
		}
	}
	if old, err := q.failure.OldTracer(q.variables); err == nil {
		if result := old.Trace(q.keys); result.Outcome == report.TraceError {
			result.Reason = "here, object is the stored object, whose keys an update is compared with"
			faults = append(faults, keyResult{Result: result, subject: " for the stored object"})
		}
	}
	return faults
}
