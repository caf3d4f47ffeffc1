package lintreport

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// mirroredConfigMaps returns a test of whether a binding names a ConfigMap that one of the mirrors writes.
func mirroredConfigMaps(mirrors []cache.Object) func(*admissionv1.ValidatingAdmissionPolicyBinding) bool {
	return func(binding *admissionv1.ValidatingAdmissionPolicyBinding) bool {
		return slices.ContainsFunc(cache.As[*unstructured.Unstructured](mirrors), func(m *unstructured.Unstructured) bool {
			target, found, _ := unstructured.NestedStringMap(m.Object, "spec", "configMap")
			return found && lint.Names(binding, target["namespace"], target["name"], nil)
		})
	}
}

var digest = regexp.MustCompile(pattern.DigestSyntax)

// knownLists describes to lint the list of each mirror, and each published list whose mirror is gone. It records in
// result the lists that it can't read.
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
		if list.Form == published.Packed { // It may be out of date.
			continue
		}
		hasDigest := slices.ContainsFunc(slices.Collect(maps.Keys(list.Spec.Entries)), func(entry string) bool { return digest.MatchString(entry) })
		known[list.Name] = lint.List{Kind: list.Kind, Match: list.Spec.Match, NoDigests: len(list.Spec.Entries) > 0 && !hasDigest}
	}
	for _, m := range cache.As[*unstructured.Unstructured](mirrors) {
		kind, _, _ := unstructured.NestedString(m.Object, "spec", "list")
		match, _, _ := unstructured.NestedString(m.Object, "spec", "match")
		list := known[m.GetName()]
		list.Kind, list.Match = v1alpha1.ListKind(kind), v1alpha1.Match(match)
		action, _, _ := unstructured.NestedString(m.Object, "spec", "onUnconfirmed", "action")
		list.Deletes = action == string(v1alpha1.ActionDelete)
		known[m.GetName()] = list
	}
	return known
}
