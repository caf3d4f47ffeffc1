// Package lintreport runs lint over files or a cluster, adds the type checks that need Kubernetes'
// schemas, and gives the result as a report.
package lintreport

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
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
	w := evaluator.Cache()
	policyObjects, policiesErr := w.List(ctx, kinds.Policies, "")
	bindingObjects, bindingsErr := w.List(ctx, kinds.Bindings, "")
	if err := errors.Join(policiesErr, bindingsErr); err != nil {
		return nil, err
	}
	result := evaluator.NewReport("lint")
	mirrors, err := w.List(ctx, kinds.Mirrors, "")
	if err != nil {
		result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutState, What: kinds.Mirrors.String(), Reason: "they couldn't be read, so no ConfigMap was taken to be mirrored"})
	}
	for _, name := range disabled {
		result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: name, Reason: "the check is disabled"})
	}
	options.IsMirrored, options.Lists = mirroredConfigMaps(mirrors), knownLists(ctx, evaluator, mirrors, result)
	policies := cache.As[*admissionv1.ValidatingAdmissionPolicy](policyObjects)
	bindings := cache.As[*admissionv1.ValidatingAdmissionPolicyBinding](bindingObjects)
	findings := lint.Run(policies, bindings, options)
	if w.State.About().Complete() && !slices.Contains(disabled, string(lint.CreatorNotExempt)) {
		found, gaps := creators.Check(ctx, w.State, policies, bindings, options)
		findings = append(findings, found...)
		result.Record(gaps...)
	}
	if _, err := waiver.NewSet(waivers, rules, policies); err != nil {
		return nil, err
	}
	waived := waiverCheck{state: w, result: result, disabled: disabled, now: time.Now()}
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

	result.Basis.Policies, result.Basis.PolicyNames = len(policies), nil
	for _, policy := range policies {
		result.Basis.PolicyNames = append(result.Basis.PolicyNames, policy.Name)
	}
	for _, object := range slices.Concat(policyObjects, bindingObjects) {
		resource, _ := w.Catalog.Find(object.GetObjectKind().GroupVersionKind())
		r := report.Result{Object: report.Object{APIVersion: resource.APIVersion(), Kind: resource.Kind, Name: object.GetName()}}
		for _, f := range findings {
			isAbout := resource == kinds.Bindings && f.Binding == r.Name || resource == kinds.Policies && f.Binding == "" && f.Policy == r.Name
			if isAbout && !slices.Contains(disabled, string(f.Check)) {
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
		result.Results = append(result.Results, r)
	}
	result.Objects = len(result.Results)
	return result, nil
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
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "|") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

// mirroredConfigMaps tells the bindings whose ConfigMap a mirror writes.
func mirroredConfigMaps(mirrors []cache.Object) func(*admissionv1.ValidatingAdmissionPolicyBinding) bool {
	return func(binding *admissionv1.ValidatingAdmissionPolicyBinding) bool {
		return slices.ContainsFunc(cache.As[*unstructured.Unstructured](mirrors), func(m *unstructured.Unstructured) bool {
			target, found, _ := unstructured.NestedStringMap(m.Object, "spec", "configMap")
			return found && lint.Names(binding, target["namespace"], target["name"], nil)
		})
	}
}

var digest = regexp.MustCompile(pattern.DigestSyntax)

// knownLists describes each mirror, and each list that has none.
func knownLists(ctx context.Context, evaluator *preflight.Evaluator, mirrors []cache.Object, result *report.Report) map[string]lint.List {
	known := map[string]lint.List{}
	lists, unread, err := published.ReadAll(ctx, evaluator.Cache(), evaluator.Places())
	if err != nil {
		result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutState, What: "the published lists", Reason: err.Error()})
	}
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		gap := report.Gap{Grade: report.LeftOut, About: report.AboutState, What: "the list of " + name, Reason: unread[name].Error()}
		if errors.Is(unread[name], published.ErrDamaged) {
			gap.Grade = report.NotChecked
		}
		result.Record(gap)
	}
	for _, list := range lists {
		hasDigest := slices.ContainsFunc(slices.Collect(maps.Keys(list.Spec.Entries)), func(entry string) bool { return digest.MatchString(entry) })
		known[list.Name] = lint.List{
			Kind: list.Kind, Match: list.Spec.Match, Shapes: append(known[list.Name].Shapes, list.Shape), NoDigests: len(list.Spec.Entries) > 0 && !hasDigest,
		}
	}
	for _, m := range cache.As[*unstructured.Unstructured](mirrors) {
		kind, _, _ := unstructured.NestedString(m.Object, "spec", "list")
		match, _, _ := unstructured.NestedString(m.Object, "spec", "match")
		shards, _, _ := unstructured.NestedInt64(m.Object, "spec", "packed", "shards")
		depth, _, _ := unstructured.NestedInt64(m.Object, "spec", "packed", "depth")
		list := known[m.GetName()]
		list.Kind, list.Match = v1alpha1.ListKind(kind), v1alpha1.Match(match)
		if err == nil && unread[m.GetName()] == nil { // Otherwise any shape may be an earlier one that is still published.
			list.Shapes = slices.Insert(list.Shapes, 0, packed.Shape{Kind: list.Kind.OrDefault(), Shards: int(shards), Depth: int(depth)})
		}
		known[m.GetName()] = list
	}
	return known
}
