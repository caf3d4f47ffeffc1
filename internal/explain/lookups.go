package explain

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// refusals explains why a rendered lookup refused a request.
type refusals struct {
	*lookup.Policy
	oneKey func() *policy.Policy
	// entries caches each param's keys, allEntries each list's, and nearest the entries most like each refused key. The
	// last two identify a list by its first shard.
	entries, allEntries memo.Map[runtime.Object, []string]
	nearest             memo.Map[nearestKey, []string]
	// untyped caches each head and shard in the form that a probe needs.
	untyped memo.Map[*corev1.ConfigMap, *unstructured.Unstructured]
	lists   exceptionCache
}

// newRefusals returns nil unless the policy is a lookup that lookup.Read understands.
func newRefusals(compilers *policy.Compilers, d *definition) *refusals {
	rendered := lookup.Read(d)
	if rendered == nil {
		return nil
	}
	return &refusals{Policy: rendered, oneKey: sync.OnceValue(func() *policy.Policy { return policy.New(compilers, rendered.OneKey(), nil) })}
}

// explain gives each refused key a finding of its own. The server names only the first, and a baseline
// that held that one would otherwise excuse the rest.
func (r *refusals) explain(failure policy.Failure) []report.Finding {
	findings := r.byKey(failure)
	advisor := &advisor{refusals: r, failure: failure, passed: map[string]bool{}}
	kind, _ := lookup.KindOf(r.Definition)
	for i, finding := range findings {
		cause := r.Cause(finding.Validation)
		// A Denylist's entries are what it restricts, so none is a key to suggest.
		if finding.Subject != "" && kind != v1alpha1.KindDenylist && (cause == lookup.Missing || cause == lookup.Unapproved) {
			findings[i].Hint = advisor.nearestApproved(finding.Subject)
		}
	}
	return findings
}

// byKey returns a finding for each refused key, which it reads from the policy's variables. Where several keys have one
// cause, it gets each key's message by evaluating the request again with only that key.
func (r *refusals) byKey(failure policy.Failure) []report.Finding {
	refused, err := r.Refusals(failure.Rows)
	// This fails if one key made an expression fail, or if the policy's variables hold each key as a string and not as a
	// map.
	if err != nil {
		return r.tryEachKey(failure)
	}
	findings := slices.Clone(failure.Findings)
	for i, finding := range findings {
		hasCause := func(refusal lookup.Refusal) bool { return refusal.Cause == r.Cause(finding.Validation) }
		first := slices.IndexFunc(refused, hasCause)
		if first < 0 || finding.Errored {
			continue
		}
		// Keys that are taken from a map come in another order at each evaluation, so the message may name any of them.
		if slices.ContainsFunc(refused[first+1:], hasCause) {
			for _, alone := range r.askAbout(failure, refused[first].Key) {
				if !alone.Errored && ptr.Equal(alone.Validation, finding.Validation) {
					finding.Message = alone.Message
				}
			}
		}
		findings[i] = about(refused[first], finding)
	}
	slices.SortStableFunc(refused, func(a, b lookup.Refusal) int { return cmp.Compare(a.Key, b.Key) })
	for _, refusal := range refused {
		isOfCause := func(f report.Finding) bool { return !f.Errored && r.Cause(f.Validation) == refusal.Cause }
		if slices.ContainsFunc(findings, func(f report.Finding) bool { return isOfCause(f) && f.Subject == refusal.Key }) {
			continue
		}
		alone := r.askAbout(failure, refusal.Key)
		if i := slices.IndexFunc(alone, isOfCause); i >= 0 {
			findings = append(findings, about(refusal, alone[i]))
		} else if i := slices.IndexFunc(findings, isOfCause); i >= 0 {
			// A key that is no string is asked about as text, which may pass. It is refused all the same.
			finding := findings[i]
			finding.Message = r.Definition.Spec.Validations[*finding.Validation].Message
			findings = append(findings, about(refusal, finding))
		}
	}
	return findings
}

// tryEachKey evaluates the request once for each of its keys. A failure of the whole request that no single key reproduces
// is kept too.
func (r *refusals) tryEachKey(failure policy.Failure) []report.Finding {
	keys, err := failure.Strings(lookup.CheckedKeys)
	if errors.Is(err, policy.ErrSecret) { // No report may hold such a key, so a baseline holds the check as a whole.
		return failure.Findings
	} else if err != nil { // The expression for the keys failed, or one is no string and can't be asked about.
		return withKeysUnknown(failure.Findings)
	}
	var byKey []report.Finding
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		for _, finding := range r.askAbout(failure, key) {
			if !finding.Errored && r.Cause(finding.Validation) != "" {
				finding = about(lookup.Refusal{Key: key}, finding)
			}
			byKey = append(byKey, finding)
		}
	}
	rest := slices.DeleteFunc(slices.Clone(failure.Findings), func(whole report.Finding) bool {
		return !whole.Errored && slices.ContainsFunc(byKey, func(f report.Finding) bool { return !f.Errored && ptr.Equal(f.Validation, whole.Validation) })
	})
	for i, finding := range rest {
		rest[i].HidesKeys = !finding.Errored && r.Cause(finding.Validation) != ""
	}
	return report.AppendNew(rest, byKey...)
}

// withKeysUnknown sets HidesKeys on a lookup's refusals, for when we can't tell which keys it refused.
func withKeysUnknown(findings []report.Finding) []report.Finding {
	for i, finding := range findings {
		findings[i].HidesKeys = finding.Validation != nil
	}
	return findings
}

// askAbout returns the findings that the request would have if that were its only key.
func (r *refusals) askAbout(failure policy.Failure, key string) []report.Finding {
	list := r.untypedParam(failure.Params)
	if list == nil {
		return nil
	}
	findings, _ := failure.Retry(r.oneKey(), withProbe(list, key))
	return findings
}

func about(refusal lookup.Refusal, finding report.Finding) report.Finding {
	finding.Subject, finding.Entry, finding.KeyUse = refusal.Key, refusal.Entry, report.KeyRefused
	return finding
}

func withProbe(param *unstructured.Unstructured, key string) *unstructured.Unstructured {
	probe := maps.Clone(param.Object)
	probe[lookup.ProbeField] = key
	return &unstructured.Unstructured{Object: probe}
}

// untypedParam returns a list, a head or a shard in a form to which a probe can be added, or nil.
func (r *refusals) untypedParam(param runtime.Object) *unstructured.Unstructured {
	untyped, _ := param.(*unstructured.Unstructured)
	if configMap, isConfigMap := param.(*corev1.ConfigMap); isConfigMap {
		untyped, _ = r.untyped.Get(configMap, func() (*unstructured.Unstructured, error) { // API types always convert.
			content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(configMap)
			return &unstructured.Unstructured{Object: content}, err
		})
	}
	return untyped
}
