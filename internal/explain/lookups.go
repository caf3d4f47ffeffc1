package explain

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// lookup explains the refusals of a rendered lookup.
type lookup struct {
	definition *definition
	oneKey     func() *policy.Policy
	// entries caches a list's keys, and nearest those that are most like a refused key. A packed list is
	// identified by its first shard.
	entries memo.Map[runtime.Object, []string]
	nearest memo.Map[nearestKey, []string]
}

// explain gives each refused key a finding of its own. The server names only the first, and a baseline
// that held that one would otherwise excuse the rest.
func (l *lookup) explain(failure policy.Failure) []report.Finding {
	original := failure.Findings
	findings := withSubjects(slices.Clone(original))
	list := untypedParam(failure.Params)
	keys, err := failure.Strings(rule.RefusedKeys(l.definition))
	if err != nil { // One key made an expression fail, or an earlier release rendered the policy. Each key is then tried.
		keys, err = failure.Strings(rule.CheckedKeys)
	}
	if err != nil || list == nil {
		return findings
	}
	// The server falls back on a fixed message, which names no key, if a messageExpression fails or its result is too long.
	lacksKey := func(f report.Finding) bool { return rule.IsRefusal(f.Message) && f.Subject == "" }
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	if len(keys) > 1 || slices.ContainsFunc(findings, lacksKey) {
		findings = slices.DeleteFunc(findings, func(f report.Finding) bool { return lacksKey(f) && len(keys) > 0 })
		for _, key := range keys {
			own, _ := failure.Retry(l.oneKey(), withProbe(list, key))
			for i := range own {
				if rule.IsRefusal(own[i].Message) {
					own[i].Subject = key
				}
			}
			findings = report.AppendNew(findings, own...)
		}
	}
	if len(findings) == 0 { // No refusal may be lost, whatever the retries said.
		return withSubjects(original)
	}
	advisor := &advisor{lookup: l, failure: failure, passed: map[string]bool{}}
	for i, finding := range findings {
		cause := rule.CauseOf(l.definition, ptr.Deref(finding.Validation, -1))
		if finding.Subject != "" && (cause == rule.CauseMissing || cause == rule.CauseUnapproved) {
			findings[i].Hint = advisor.nearestApproved(finding.Subject)
		}
	}
	return findings
}

func withSubjects(findings []report.Finding) []report.Finding {
	for i := range findings {
		findings[i].Subject, _ = rule.RefusedKey(findings[i].Message)
	}
	return findings
}

func withProbe(param *unstructured.Unstructured, key string) *unstructured.Unstructured {
	probe := maps.Clone(param.Object)
	probe[rule.ProbeField] = key
	return &unstructured.Unstructured{Object: probe}
}

// untypedParam returns a list or a shard in a form to which a probe can be added, or nil.
func untypedParam(param runtime.Object) *unstructured.Unstructured {
	if shard, isShard := param.(*corev1.ConfigMap); isShard {
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(shard) // API types always convert.
		return &unstructured.Unstructured{Object: content}
	}
	untyped, _ := param.(*unstructured.Unstructured)
	return untyped
}

// oneShardPerKey drops the findings that several shards of a packed list repeat, so that the result is what a plain
// list would give. Every shard of a Denylist judges a key that is itself a wildcard or a block, and every shard
// reports a fault that isn't about one key.
func oneShardPerKey(d *definition, findings []report.Finding) []report.Finding {
	// A shard that doesn't hold the entry which denies a key may still refuse it, for its lease.
	denies := func(f report.Finding) bool { return rule.CauseOf(d, ptr.Deref(f.Validation, -1)) == rule.CauseDenied }
	type topic struct {
		severity     report.Severity
		key, message string
	}
	topicOf := func(f report.Finding) topic {
		if f.Subject != "" {
			return topic{severity: f.Severity, key: f.Subject}
		}
		return topic{severity: f.Severity, message: f.Message}
	}
	first := map[topic]report.Finding{}
	for _, f := range findings {
		if earlier, seen := first[topicOf(f)]; !seen || denies(f) && !denies(earlier) {
			first[topicOf(f)] = f
		}
	}
	findings = slices.DeleteFunc(findings, func(f report.Finding) bool { return f.Binding != first[topicOf(f)].Binding })
	// The order must not depend on the hash.
	slices.SortStableFunc(findings, func(a, b report.Finding) int { return cmp.Compare(a.Subject, b.Subject) })
	return findings
}
