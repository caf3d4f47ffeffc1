package report

import (
	"cmp"
	"slices"
	"strings"
)

// Trace says how a policy came to its answer. It is no part of a Fingerprint, and changes no verdict.
type Trace struct {
	// Policy is set on a result's traces. A finding names its policy itself.
	Policy  string       `json:"policy,omitempty"`
	Outcome TraceOutcome `json:"outcome"`
	// By is what kept a policy from matching.
	By     Obstacle    `json:"by,omitempty"`
	Reason string      `json:"reason,omitempty"`
	Steps  []TraceStep `json:"steps,omitempty"`
}

// TraceOutcome is what a traced expression or policy gave.
type TraceOutcome string

// The values of TraceOutcome.
const (
	TraceTrue      TraceOutcome = "true"
	TraceFalse     TraceOutcome = "false"
	TraceError     TraceOutcome = "error"
	TraceUnmatched TraceOutcome = "unmatched"
)

// Obstacle is the part of a policy or a binding that left a request out.
type Obstacle string

// The values of Obstacle.
const (
	ByResourceRules     Obstacle = "resourceRules"
	ByNamespaceSelector Obstacle = "namespaceSelector"
	ByObjectSelector    Obstacle = "objectSelector"
	ByMatchConditions   Obstacle = "matchConditions"
	ByBinding           Obstacle = "binding"
	ByParams            Obstacle = "params"
)

// TraceStep is an expression with its value. The steps that follow it at a greater Depth are its parts.
type TraceStep struct {
	Depth      int    `json:"depth"`
	Expression string `json:"expression"`
	// Value is written as in CEL, and is cut if it is long. A step has a Value or an Error, or is Withheld.
	Value string `json:"value,omitempty"`
	Error string `json:"error,omitempty"`
	// Withheld says that the value could tell something of a Secret's.
	Withheld bool `json:"withheld,omitempty"`
	// Source is the file and line where the author wrote the expression.
	Source string `json:"source,omitempty"`
	Note   string `json:"note,omitempty"`
}

// String returns the step as a line, without its indentation.
func (s TraceStep) String() string {
	line := s.Expression + " => " + s.Value
	switch {
	case s.Withheld:
		line += "withheld, since it could hold a Secret's value"
	case s.Error != "":
		line += "error: " + s.Error
	}
	if remark := cmp.Or(s.Source, s.Note); remark != "" {
		line += "  (" + remark + ")"
	}
	return line
}

// Lines returns the trace for a person. The caller must make each line Printable. A nil trace has none.
func (t *Trace) Lines() (lines []string) {
	if t == nil {
		return nil
	}
	indent := ""
	if t.Policy != "" {
		verb := "passed"
		if t.Outcome == TraceUnmatched {
			verb = "didn't match"
		}
		lines = append(lines, strings.TrimSuffix("policy "+t.Policy+" "+verb+": "+t.Reason, ": "))
		indent = "  "
	}
	for _, step := range t.Steps {
		lines = append(lines, indent+strings.Repeat("  ", step.Depth)+step.String())
	}
	if t.Policy == "" && t.Reason != "" {
		lines = append(lines, t.Reason)
	}
	return lines
}

// WithPodTraces returns a workload's traces, given the traces and the findings of its Pods. A policy that is only for
// Pods has judged the workload through them, so it must not be said not to match.
func WithPodTraces(own, ofPods []Trace, podFindings []Finding) (traces []Trace) {
	for _, trace := range own {
		i := slices.IndexFunc(ofPods, func(t Trace) bool { return t.Policy == trace.Policy })
		switch {
		case trace.By != ByResourceRules:
		case slices.ContainsFunc(podFindings, func(f Finding) bool { return f.Policy == trace.Policy }):
			continue
		case i >= 0 && ofPods[i].By != ByResourceRules:
			trace = ofPods[i]
			trace.Reason = strings.TrimSuffix("for its Pods, "+trace.Reason, ", ")
		}
		traces = append(traces, trace)
	}
	return traces
}
