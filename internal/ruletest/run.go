package ruletest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Outcome is how the cases went.
type Outcome struct {
	Cases []CaseOutcome `json:"cases"`
	// NeverFailed are the validations that no case made fail. Any of them could be deleted, and the tests would still pass.
	NeverFailed []report.Check `json:"neverFailed"`
}

// CaseOutcome is how one case went.
type CaseOutcome struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Passed bool   `json:"passed"`
	// Problem says how the answer differs from the expected one.
	Problem  string           `json:"problem,omitempty"`
	Verdict  report.Verdict   `json:"verdict"`
	Findings []report.Finding `json:"findings,omitempty"`
	// Traces say why each of the other policies has no finding.
	Traces []report.Trace `json:"traces,omitempty"`
}

// Run runs the cases of several files. Coverage is counted across them. A case that fails is traced, and with
// traceAll so is every other.
func Run(ctx context.Context, suites []*Suite, traceAll bool) (*Outcome, error) {
	outcome := &Outcome{NeverFailed: []report.Check{}}
	for _, s := range suites {
		shared := sync.OnceValues(func() (*preflight.Evaluator, error) { return s.evaluator(ctx, s.Spec.Cases[0], explain.TraceNothing) })
		for i, c := range s.Spec.Cases {
			build := func() (*preflight.Evaluator, error) { return s.evaluator(ctx, c, explain.TraceNothing) }
			if s.Spec.AsWritten && isOnlyARequest(c) && isOnlyARequest(s.Spec.Cases[0]) {
				build = shared
			}
			evaluator, err := build()
			if err != nil {
				return nil, err
			}
			for _, p := range evaluator.Policies() {
				rendered := lookup.Read(p.Definition)
				for n, v := range p.Definition.Spec.Validations {
					check := report.Check{Policy: p.Definition.Name, Validation: n, Expression: v.Expression, Message: v.Message}
					if !slices.Contains(guards, rendered.Cause(&n)) && !slices.Contains(outcome.NeverFailed, check) {
						outcome.NeverFailed = append(outcome.NeverFailed, check)
					}
				}
			}
			answer := s.submit(ctx, evaluator, c)
			problem := compare(c.Expect, answer)
			if traceAll || problem != "" {
				if evaluator, err = s.evaluator(ctx, c, explain.TraceEverything); err != nil {
					return nil, err
				}
				// The first answer decides the case. A second may differ, since CEL goes through a map in no fixed order.
				if traced := s.submit(ctx, evaluator, c); compare(c.Expect, traced) == problem {
					answer = traced
				}
			}
			for i := range answer.Findings {
				answer.Findings[i].Generic = ""
			}
			outcome.Cases = append(outcome.Cases, CaseOutcome{
				Name: c.Name, File: s.document.File, Line: s.document.Locate(fmt.Sprintf("spec.cases[%d]", i)).Line,
				Passed: problem == "", Problem: problem, Verdict: report.VerdictOf(answer.Findings), Findings: answer.Findings, Traces: answer.Traces,
			})
		}
	}
	outcome.NeverFailed = slices.DeleteFunc(outcome.NeverFailed, outcome.failed)
	return outcome, nil
}

// isOnlyARequest reports whether a case leaves the time and the lists as the file has them.
func isOnlyARequest(c v1alpha1.TestCase) bool {
	return c.Time == nil && !isGiven(c.Inventory) && c.Inventory.Keep == nil && len(c.Inventories) == 0
}

func (s *Suite) submit(ctx context.Context, evaluator *preflight.Evaluator, c v1alpha1.TestCase) apiserver.Outcome {
	send := ask
	if s.Spec.AsWritten && c.Operation != admissionv1.Connect {
		send = askAsWritten
	}
	answer := send(ctx, evaluator, c, apiserver.Submission{Document: manifest.FromJSON(s.document.File, c.Object.Raw), User: apiserver.User(c.User, c.Groups...)})
	answer.Traces = append(answer.Traces, evaluator.UnboundTraces()...)
	return answer
}

func (o *Outcome) failed(check report.Check) bool {
	return slices.ContainsFunc(o.Cases, func(c CaseOutcome) bool {
		return slices.ContainsFunc(c.Findings, func(f report.Finding) bool {
			return f.Waiver == nil && f.Policy == check.Policy && f.Validation != nil && *f.Validation == check.Validation
		})
	})
}

func (s *Suite) evaluator(ctx context.Context, c v1alpha1.TestCase, tracing explain.Tracing) (*preflight.Evaluator, error) {
	now, stored := time.Now(), slices.Clone(s.state)
	if c.Time != nil {
		now = c.Time.Time
	}
	if c.OldObject != nil && !s.Spec.AsWritten {
		stored = append(stored, manifest.FromJSON(s.document.File, c.OldObject.Raw))
	}
	state, err := cluster.FromDocuments(stored, now)
	if err != nil {
		return nil, err
	}
	lists, err := s.lists(c, state.About().Time)
	if err != nil {
		return nil, err
	}
	evaluator, err := preflight.New(ctx, preflight.Options{
		State: state, Version: s.version, Rules: s.rules, Documents: s.policies, Lists: lists, Rendering: rule.Options{Pipeline: true}, Tracing: tracing,
	})
	if err != nil {
		return nil, err
	}
	evaluator = evaluator.ExpectMissingLists() // A case may be about a list that is missing.
	if len(evaluator.Policies()) == 0 {
		return nil, s.document.FieldErrorf("spec.policies", "holds no rule and no policy")
	}
	if gaps := evaluator.NewReport("test").Coverage().NotChecked; len(gaps) > 0 {
		return nil, s.document.FieldErrorf("spec.policies", "can't be tested, because of %s: %s", gaps[0].What, gaps[0].Reason)
	}
	if err := s.requireLists(ctx, evaluator.Cache(), c); err != nil {
		return nil, err
	}
	return evaluator.WithOwnKinds()
}

// requireLists fails if a case leaves a lookup's list to the files, and the lookup can't read what they hold. It would refuse
// every object, and a case that expects a refusal would pass without testing anything.
func (s *Suite) requireLists(ctx context.Context, stored *cache.Cache, c v1alpha1.TestCase) error {
	for _, r := range s.rules {
		for _, l := range r.Lookups {
			if isGiven(s.inventoryOf(c, l.Mirror)) {
				continue
			}
			place := published.ShardedPlace(l.Mirror, l.List, "")
			list, err := place.Read(ctx, stored)
			if err != nil {
				return err
			}
			if list == nil || list.Kind != place.Kind {
				return s.document.Errorf("spec", "the case %q needs an inventory, since no file has the %s %s, or its head and shards in %s", c.Name, place.Kind, l.Mirror, place.Namespace)
			}
		}
	}
	return nil
}

// Pass and Fail are the expected verdicts that hold under any action.
const (
	Pass = "pass"
	Fail = "fail"
)

// passOrFail returns Pass or Fail or, if something other than a policy stops the request, the server's verdict.
func passOrFail(findings []report.Finding) report.Verdict {
	isOther := func(f report.Finding) bool {
		return f.Stage != report.StagePolicy || f.Severity == report.SeverityError
	}
	others := slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return !isOther(f) })
	if verdict := report.VerdictOf(others); verdict != report.Admit && verdict != report.Warn {
		return verdict
	}
	if slices.ContainsFunc(findings, func(f report.Finding) bool { return !isOther(f) && f.Severity != report.SeverityInfo }) {
		return Fail
	}
	return Pass
}

func compare(want v1alpha1.TestExpectation, answer apiserver.Outcome) string {
	got := report.VerdictOf(answer.Findings)
	if want.Verdict == Pass || want.Verdict == Fail {
		got = passOrFail(answer.Findings)
	}
	// A waived finding is never why an object is refused or warned of.
	says := func(f report.Finding) bool {
		return (strings.Contains(f.Message, want.Message) || strings.Contains(f.ServerMessage, want.Message)) && (f.Waiver == nil || got == report.Admit || got == Pass)
	}
	byPolicy := func(f report.Finding) bool { return f.Stage == report.StagePolicy && f.Waiver == nil }
	switch {
	case string(got) != want.Verdict:
		return fmt.Sprintf("want %s, got %s", want.Verdict, got)
	case want.Message != "" && !slices.ContainsFunc(answer.Findings, says):
		return fmt.Sprintf("no message contains %q", want.Message)
	case want.Message == "" && got == report.Reject && !slices.ContainsFunc(answer.Findings, byPolicy):
		return "the object is rejected, but by no policy; mend it, or expect this message"
	default:
		return ""
	}
}

// Failures counts the cases that didn't pass.
func (o *Outcome) Failures() int {
	return len(slices.DeleteFunc(slices.Clone(o.Cases), func(c CaseOutcome) bool { return c.Passed }))
}

// guards are the causes that say nothing of the rule itself, so that no case need show them: a request with no time stamp,
// a key that can't be read, and a list of another match.
var guards = []lookup.Cause{lookup.Unproven, lookup.Unreadable, lookup.Mismatched}
