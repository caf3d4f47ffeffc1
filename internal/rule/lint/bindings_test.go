package lint_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

type bindings = []*admissionv1.ValidatingAdmissionPolicyBinding

func rendered(t *testing.T, lookup string, options rule.Options) rule.Bound {
	t.Helper()
	parsed, err := rule.Parse(manifest.Parse("rule.yaml", []byte(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: r}
spec:
  match: {workloads: true}
  keys: variables.images
  lookup: {mirror: images, `+lookup+`}`))[0], kinds.Newest)
	require.NoError(t, err)
	return parsed.Render(options)[0]
}

// findingsOf returns each finding as "CHECK BINDING".
func findingsOf(bound rule.Bound, options lint.Options) (found []string) {
	for _, f := range lint.Run([]*admissionv1.ValidatingAdmissionPolicy{bound.Policy}, bound.Bindings, options) {
		found = append(found, string(f.Check)+" "+f.Binding)
	}
	return found
}

func TestRenderedLookupsAreClean(t *testing.T) {
	for _, kind := range []v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist} {
		for _, match := range []v1alpha1.Match{v1alpha1.MatchExact, v1alpha1.MatchPrefix, v1alpha1.MatchImage, v1alpha1.MatchDomain, v1alpha1.MatchCIDR} {
			bound := rendered(t, "list: "+string(kind)+", match: "+string(match), rule.Options{})
			lists := map[string]lint.List{"images": {Kind: kind, Match: match, NoDigests: true}}
			assert.Empty(t, findingsOf(bound, lint.Options{FromFiles: true, Lists: lists}), "%s %s", kind, match)
		}
	}
}

func TestALookupOnTrialIsOnlySaidToRefuseNothing(t *testing.T) {
	for _, action := range []admissionv1.ValidationAction{admissionv1.Warn, admissionv1.Audit} {
		assert.Equal(t, []string{"no-deny r-lookup"}, findingsOf(rendered(t, "", rule.Options{Action: action}), lint.Options{FromFiles: true}))
	}
}

func TestAClusterNeedsTheKeepAliveBinding(t *testing.T) {
	assert.Equal(t, []string{"configmap-watch "}, findingsOf(rendered(t, "", rule.Options{}), lint.Options{}))
}

func TestAMirrorThatDiffersIsReportedOnce(t *testing.T) {
	for _, list := range []lint.List{{Kind: v1alpha1.KindDenylist}, {Match: v1alpha1.MatchImage}} {
		options := lint.Options{FromFiles: true, Lists: map[string]lint.List{"images": list}}
		assert.Equal(t, []string{"list-mismatch r-lookup"}, findingsOf(rendered(t, "", rule.Options{}), options))
	}
}

func TestEditedBindings(t *testing.T) {
	forShop := func(originals ...*admissionv1.ValidatingAdmissionPolicyBinding) (copies bindings) {
		for _, original := range originals {
			b := original.DeepCopy()
			b.Name += "-shop"
			b.Spec.MatchResources = &admissionv1.MatchResources{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "shop"}}}
			copies = append(copies, b)
		}
		return copies
	}
	const shards, head = 0, 1
	edit := func(i int, change func(*admissionv1.ValidatingAdmissionPolicyBindingSpec)) func(bindings) bindings {
		return func(b bindings) bindings {
			change(&b[i].Spec)
			return b
		}
	}
	type spec = *admissionv1.ValidatingAdmissionPolicyBindingSpec
	const noHead, noShards = "head-unbound r-lookup", "shard-unbound r-lookup.lease"
	for name, c := range map[string]struct {
		edit func(bindings) bindings
		want []string
	}{
		"two pairs":          {func(b bindings) bindings { return slices.Concat(b, forShop(b...)) }, nil},
		"only the shards":    {func(b bindings) bindings { return b[:head] }, []string{noHead}},
		"only the head":      {func(b bindings) bindings { return b[head:] }, []string{noShards}},
		"half a second pair": {func(b bindings) bindings { return slices.Concat(b, forShop(b[shards])) }, []string{noHead + "-shop"}},
		"other requests":     {func(b bindings) bindings { return slices.Concat(b[:head], forShop(b[head])) }, []string{noHead, noShards + "-shop"}},
		"other actions": {
			edit(head, func(s spec) { s.ValidationActions = []admissionv1.ValidationAction{admissionv1.Warn} }), []string{"no-deny r-lookup.lease", noHead, noShards},
		},
		"another mirror's head": {edit(head, func(s spec) { s.ParamRef.Selector.MatchLabels[v1alpha1.HeadLabel] = "other" }), []string{noHead, noShards}},
		"a further label":       {edit(shards, func(s spec) { s.ParamRef.Selector.MatchLabels["a"] = "b" }), []string{"wrong-param-ref r-lookup", noShards}},
		"a further expression": {
			edit(head, func(s spec) {
				s.ParamRef.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "a", Operator: metav1.LabelSelectorOpExists}}
			}), []string{noHead, "wrong-param-ref r-lookup.lease"},
		},
		"one shard by name": {edit(shards, func(s spec) { s.ParamRef.Selector, s.ParamRef.Name = nil, "images-shard-0-x" }), []string{"wrong-param-ref r-lookup", noShards}},
		"no namespace":      {edit(shards, func(s spec) { s.ParamRef.Namespace = "" }), []string{"wrong-param-ref r-lookup", noShards}},
		"another namespace": {edit(head, func(s spec) { s.ParamRef.Namespace = "shop" }), []string{noHead, "wrong-param-ref r-lookup.lease"}},
		"Allow under Deny": {
			edit(head, func(s spec) { s.ParamRef.ParameterNotFoundAction = new(admissionv1.AllowAction) }), []string{"param-not-found-allow r-lookup.lease"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			bound := rendered(t, "", rule.Options{})
			bound.Bindings = c.edit(bound.Bindings)
			assert.Equal(t, c.want, findingsOf(bound, lint.Options{FromFiles: true}))
			for _, f := range lint.Run([]*admissionv1.ValidatingAdmissionPolicy{bound.Policy}, bound.Bindings, lint.Options{FromFiles: true}) {
				assert.True(t, f.Check.FailsOpen(), f.Check)
			}
		})
	}
}
