// Package lintreport runs lint over files or a cluster, adds the type checks that need Kubernetes'
// schemas, and gives the result as a report.
package lintreport

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
	"github.com/vapmirror/vapmirror/internal/rule/lint/creators"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// Run lints every policy and binding that the evaluator holds. Some were rendered from the rules.
func Run(ctx context.Context, evaluator *preflight.Evaluator, rules []*rule.Rule, waivers []*waiver.File, options lint.Options, disabled []string) (*report.Report, error) {
	evaluator, err := evaluator.WithOwnKinds()
	if err != nil {
		return nil, err
	}
	c := evaluator.Cache()
	policyObjects, policiesErr := c.List(ctx, kinds.Policies, "")
	bindingObjects, bindingsErr := c.List(ctx, kinds.Bindings, "")
	if err := errors.Join(policiesErr, bindingsErr); err != nil {
		return nil, err
	}
	result := evaluator.NewReport("lint")
	mirrors, err := c.List(ctx, kinds.Mirrors, "")
	if err != nil {
		result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutState, What: kinds.Mirrors.String(), Reason: "they couldn't be read, so no ConfigMap was taken to be mirrored"})
	}
	for _, name := range disabled {
		result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: name, Reason: "the check is disabled"})
	}
	options.IsMirrored, options.Lists = mirroredConfigMaps(mirrors), knownLists(ctx, evaluator, mirrors, result)
	options.Platform = evaluator.PlatformNamespaces(ctx)
	options.FromFiles = !c.State.About().Complete()
	policies := cache.As[*admissionv1.ValidatingAdmissionPolicy](policyObjects)
	bindings := cache.As[*admissionv1.ValidatingAdmissionPolicyBinding](bindingObjects)
	findings := append(lint.Run(policies, bindings, options), leftBehind(policies, rules)...)
	if c.State.About().Complete() && !slices.Contains(disabled, string(lint.CreatorNotExempt)) {
		found, gaps := creators.Check(ctx, c.State, policies, bindings, options)
		findings = append(findings, found...)
		result.Record(gaps...)
	}
	if _, err := waiver.NewSet(waivers, rules, policies); err != nil {
		return nil, err
	}
	waived := waiverCheck{state: c, result: result, disabled: disabled, now: time.Now()}
	for _, f := range waivers {
		result.Results = append(result.Results, waived.inFile(ctx, f))
	}
	for _, policy := range policies {
		findings = append(findings, waived.inPolicy(ctx, policy)...)
		for _, warning := range evaluator.TypeCheck(ctx, policy) {
			findings = append(findings, lint.Finding{
				Check: lint.TypeError, Policy: policy.Name, Path: warning.FieldRef, Message: firstLines(warning.Warning),
				Fix: "correct the field or the type; if it exists in only some of the matched kinds, write dyn(object)",
			})
		}
	}

	findings = slices.DeleteFunc(findings, func(f lint.Finding) bool { return slices.Contains(disabled, string(f.Check)) })
	result.Basis.Policies, result.Basis.PolicyNames = len(policies), nil
	for _, policy := range policies {
		result.Basis.PolicyNames = append(result.Basis.PolicyNames, policy.Name)
	}
	for _, object := range slices.Concat(policyObjects, bindingObjects) {
		result.Results = append(result.Results, resultOf(ctx, evaluator, object, findings, rules))
	}
	if !slices.Contains(disabled, string(lint.PackedIgnored)) {
		result.Results = slices.Concat(result.Results, packedRules(rules), packedMirrors(c.State, mirrors))
	}
	result.Objects = len(result.Results)
	return result, nil
}

// resultOf returns the result of one policy or binding: the findings that are about it, and where it was written.
func resultOf(ctx context.Context, evaluator *preflight.Evaluator, object cache.Object, findings []lint.Finding, rules []*rule.Rule) report.Result {
	resource, _ := evaluator.Catalog().Find(object.GetObjectKind().GroupVersionKind())
	r := report.Result{Object: report.Object{APIVersion: resource.APIVersion(), Kind: resource.Kind, Name: object.GetName()}}
	for _, f := range findings {
		isAbout := resource == kinds.Bindings && f.Binding == r.Name || resource == kinds.Policies && f.Binding == "" && f.Policy == r.Name
		if isAbout {
			r.Findings = append(r.Findings, report.Finding{
				Stage: report.StageLint, Severity: report.SeverityDeny, Lint: string(f.Check),
				Policy: f.Policy, Binding: f.Binding, Path: f.Path, Message: f.Message, Hint: "Fix: " + f.Fix,
			})
		}
	}
	if i := slices.IndexFunc(rules, func(from *rule.Rule) bool { return from.Metadata.Name == object.GetLabels()[v1alpha1.RuleLabel] }); i >= 0 {
		r.File, r.Line = rules[i].Document.File, rules[i].Document.Line()
	} else {
		addFromFile(ctx, evaluator, resource, &r)
	}
	r.Verdict = report.VerdictOf(r.Findings)
	return r
}

// addFromFile adds, for an object that came from a file, its lines and what a server would refuse to install.
func addFromFile(ctx context.Context, evaluator *preflight.Evaluator, resource kinds.Resource, r *report.Result) {
	files, ok := evaluator.Cache().State.(*cluster.Files)
	if !ok || files.About().Complete() {
		return
	}
	document := files.Document(resource, "", r.Name)
	_, refusals := evaluator.Parse(ctx, document)
	for _, finding := range refusals {
		finding.Hint = cmp.Or(finding.Hint, "Fix: correct this field; the API server would refuse to install it")
		// The type checker would say the same of an expression that doesn't compile.
		r.Findings = append(slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return f.Lint == string(lint.TypeError) && f.Path == finding.Path }), finding)
	}
	r.File, r.Line = document.File, document.Line()
	for i := range r.Findings {
		r.Findings[i].Line = document.Locate(r.Findings[i].Path).Line
	}
}

// firstLines drops the excerpts from the type checker's text.
func firstLines(warning string) string {
	var lines []string
	for line := range strings.Lines(warning) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "|") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}
