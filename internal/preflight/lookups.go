package preflight

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// explainer returns what adds, to a policy's findings, what only we know of it.
func explainer(compilers *policy.Compilers, d *definition) func(policy.Failure) []report.Finding {
	fix := strings.TrimSpace(d.Annotations[v1alpha1.FixAnnotation])
	var l *lookup
	if rule.IsLookup(d) {
		l = &lookup{definition: d, oneKey: sync.OnceValue(func() *policy.Policy { return policy.New(compilers, rule.OneKey(d), nil) })}
	}
	written := sync.OnceValue(func() *definition { return waiver.Without(d) })
	return func(failure policy.Failure) []report.Finding {
		findings := failure.Findings
		if l != nil {
			findings = l.explain(failure)
		}
		for i := range findings {
			findings[i].Hint = cmp.Or(findings[i].Hint, fix)
			if index := findings[i].Validation; index != nil && fix == "" && l == nil {
				findings[i].Expression = rule.AsWritten(written().Spec.Validations[*index].Expression)
			}
		}
		return findings
	}
}

// lookup explains the refusals of a rendered lookup.
type lookup struct {
	definition *definition
	oneKey     func() *policy.Policy
	// entries and nearest are kept by the list, or by its first shard.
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
	// A message that is too long, or whose author's part fails, gives way to one that names no key.
	lacksKey := func(f report.Finding) bool { return rule.IsRefusal(f.Message) && f.Subject == "" }
	if keys = slices.Compact(slices.Sorted(slices.Values(keys))); len(keys) > 1 || slices.ContainsFunc(findings, lacksKey) {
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
		param, _ = Untyped(shard) // API types always convert.
	}
	untyped, _ := param.(*unstructured.Unstructured)
	return untyped
}

// oneShardPerKey leaves, of the findings of a packed lookup's bindings, those that a plain list would give. Every shard
// judges a wide key of a Denylist, and a fault that isn't about one key repeats in each.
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

// usageProbes returns a policy for each binding of a lookup, whose findings are the keys that an object uses.
func (b *builder) usageProbes() (probes []*policy.Policy) {
	for _, p := range b.inForce {
		for _, bound := range p.Bindings {
			name := lint.MirrorOf(p.Definition, bound)
			// A probe reads no list, so the first shard's binding stands for them all.
			if shard, _ := packed.RefOfBinding(bound); b.Usage && rule.IsLookup(p.Definition) && name != "" && shard.Index == 0 {
				probe := policy.New(b.compilers, rule.UsageProbe(p.Definition, name), []*binding{bound})
				probe.Explain = usedKeys
				probes, b.probed = append(probes, probe), append(b.probed, name)
			}
		}
	}
	return probes
}

func usedKeys(failure policy.Failure) (findings []report.Finding) {
	keys, _ := failure.Strings(rule.AllKeys) // The lookup itself reports an object whose keys can't be read.
	for _, key := range keys {
		finding := failure.Findings[0]
		finding.Subject, finding.Message = key, "uses this key"
		findings = append(findings, finding)
	}
	return findings
}
