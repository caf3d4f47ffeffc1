package lookup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/lookup"
)

func TestRead(t *testing.T) {
	for _, c := range []struct {
		list, match, rest string
		want              []lookup.Cause
	}{
		{"Allowlist", "Exact", "when: Rollout", []lookup.Cause{lookup.Unconfirmed, lookup.Missing, lookup.Unproven, lookup.Mismatched}},
		{"Allowlist", "Image", approval, []lookup.Cause{lookup.Unconfirmed, lookup.Missing, lookup.Unproven, lookup.Unapproved, lookup.Unreadable, lookup.Mismatched}},
		{"Denylist", "Exact", "packed: {shards: 2}", []lookup.Cause{lookup.Unconfirmed, lookup.Denied, lookup.Unproven, lookup.Unreadable, lookup.Mismatched}},
	} {
		policy := render(t, fmt.Sprintf(smallRule, c.list, c.match, c.rest))[0].Policy
		read := lookup.Read(policy)
		require.NotNil(t, read, c)
		assert.Equal(t, c.want, read.Causes)
		assert.EqualValues(t, c.match, read.Match)
		assert.Equal(t, c.want[1], read.Cause(new(1)))
		assert.Empty(t, read.Cause(nil))
	}
}

func TestReadTakesWhatItDoesNotKnowForAPlainPolicy(t *testing.T) {
	type policy = admissionv1.ValidatingAdmissionPolicy
	rendered := render(t, fmt.Sprintf(smallRule, "Allowlist", "Exact", approval))[0].Policy
	for name, edit := range map[string]func(*policy){
		"a later format": func(p *policy) { p.Annotations[v1alpha1.FormatAnnotation] = "3" },
		"a renamed cause": func(p *policy) {
			p.Annotations[v1alpha1.CausesAnnotation] = strings.Replace(p.Annotations[v1alpha1.CausesAnnotation], "missing", "unproven", 1)
		},
		"an edited validation": func(p *policy) { p.Spec.Validations[1].Expression += " || request.namespace == 'a'" },
		"a validation less":    func(p *policy) { p.Spec.Validations = p.Spec.Validations[1:] },
		"no variables":         func(p *policy) { p.Spec.Variables = nil },
		"no label":             func(p *policy) { p.Labels = nil },
	} {
		edited := rendered.DeepCopy()
		edit(edited)
		assert.Nil(t, lookup.Read(edited), name)
	}
}

func TestACauseFollowsItsValidation(t *testing.T) {
	policy := render(t, fmt.Sprintf(smallRule, "Allowlist", "Exact", "when: Rollout"))[0].Policy
	policy.Spec.Validations = append(policy.Spec.Validations, admissionv1.Validation{Expression: "true"})
	slices.Reverse(policy.Spec.Validations)
	assert.Equal(t, []lookup.Cause{"", lookup.Mismatched, lookup.Unproven, lookup.Missing, lookup.Unconfirmed}, lookup.Read(policy).Causes)
}

func TestARulesAnnotationsDoNotSpeakForItsLookup(t *testing.T) {
	read := lookup.Read(render(t, `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: r, annotations: {vapmirror.io/exempt: mallory, vapmirror.io/match: Prefix, vapmirror.io/causes: missing}}
spec:
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  keys: "['a']"
  lookup: {mirror: inventory}
`)[0].Policy)
	require.NotNil(t, read)
	assert.NotContains(t, read.Definition.Annotations, v1alpha1.ExemptAnnotation)
	assert.Equal(t, v1alpha1.MatchExact, read.Match)
	assert.Len(t, read.Causes, 4)
}

func TestWhatAnAuthorWritesIsNeverATemplate(t *testing.T) {
	const expression = "key != '{{.Rule}}' && key != '''a\n b'''"
	policy := render(t, fmt.Sprintf(smallRule, "Allowlist", "Exact", fmt.Sprintf("expression: %q", expression)))[0].Policy
	assert.Contains(t, policy.Spec.Variables[len(policy.Spec.Variables)-2].Expression, expression)
}

func TestWorkloadsLookup(t *testing.T) {
	read := lookup.Read(render(t, workloadRule)[1].Policy)
	exemption, known := read.Exemption()
	assert.True(t, known)
	assert.Contains(t, exemption.Users, "system:serviceaccount:argo:rollouts")
	assert.Contains(t, exemption.Users, "system:serviceaccount:kube-system:replicaset-controller")
	read.Definition.Annotations[v1alpha1.ExemptAnnotation] += "\nmallory"
	_, known = read.Exemption()
	assert.False(t, known)

	keys, approval := read.HoldsForPods()
	assert.True(t, keys && approval)
}
