package rule_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Each case starts on line 6.
const ruleHead = "apiVersion: vapmirror.io/v1alpha1\nkind: SplitRule\nmetadata: {name: r}\nspec:\n  selfContained: [{expression: 'true'}]\n"

func parseAndScope(body string, options rule.Options) (*rule.Rule, error) {
	r, err := rule.Parse(manifest.Parse("r.yaml", []byte(ruleHead+"  "+body+"\n"))[0], kinds.Newest)
	if err != nil {
		return nil, err
	}
	return r, r.CheckScope(options)
}

func TestBadScopesAndActions(t *testing.T) {
	const match, anywhere = "match: {workloads: true, ", "\n  match: {workloads: true}"
	const pods = "match: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: "
	for body, want := range map[string]string{
		"actions: [Deny, Warn]" + anywhere:                                                                        "can't have both Deny and Warn",
		"actions: []" + anywhere:                                                                                  "is empty",
		"actions: [deny]" + anywhere:                                                                              "must be Deny, Warn or Audit",
		"actions: [Audit, Audit]" + anywhere:                                                                      "repeats Audit",
		match + "namespaces: []}":                                                                                 "would match nothing",
		match + "namespaces: ['*-prod']}":                                                                         "only at its end",
		match + "excludeNamespaces: ['a*b']}":                                                                     "only at its end",
		match + "excludeNamespaces: ['*']}":                                                                       "would match nothing",
		match + "namespaces: [Shop*]}":                                                                            "can match nothing",
		match + "namespaces: [kube-system]}":                                                                      "can match nothing",
		match + "namespaces: [vapmirror-system]}":                                                                 "can match nothing",
		match + "namespaces: [shop-a*], excludeNamespaces: [shop-*]}":                                             "can match nothing",
		match + "conditions: [{name: a, expression: 'false'}]}":                                                   "never true",
		match + "conditions: [{name: '', expression: 'true'}]}":                                                   "must be a name",
		match + "conditions: [{name: a, expression: params.ok == 1}]}":                                            "reads the inventory",
		match + "conditions: [{name: a, expression: variables.keys == 1}]}":                                       "does not compile",
		match + "conditions: [{name: a, expression: size(variables.images) > 0}]}":                                "reads variables",
		match + "conditions: [{name: a, expression: namespaceObject != null}]}":                                   "always null",
		match + "namespaceSelector: {matchExpressions: [{key: a, operator: In}]}}":                                "namespaceSelector",
		match + "namespaceSelector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: DoesNotExist}]}}": "can match nothing",
		match + "namespaces: [shop-*], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: pay}}}":     "can match nothing",
		pods + "['*', Delete]}]}":                                                                                 "not Delete",
		strings.Replace(pods, "pods", "pods/exec", 1) + "['*']}]}":                                                "needs CONNECT",
		pods + "[CONNECT]}]}":                                                                                     "without a subresource",
		pods + "[DELETE]}]}\n  keys: \"['a']\"\n  lookup: {mirror: m}":                                            "in a rule with a lookup",
		"lookup: {mirror: m, onMissing: Allow}" + anywhere:                                                        "needs an expression",
		"lookup: {mirror: m, onMissing: allow}" + anywhere:                                                        "must be Deny or Allow",
		"lookup: {mirror: m, onMissing: Deny, list: Denylist}" + anywhere:                                         "can't be Deny",
		"lookup: {mirror: m, onMissing: Allow, match: Domain}" + anywhere:                                         "needs list: Denylist",
	} {
		_, err := parseAndScope(body, rule.Options{})
		assert.ErrorContains(t, err, want, body)
		assert.ErrorContains(t, err, "r.yaml:6:", body)
	}
}

func TestTheNamespacesFlagOnlyNarrows(t *testing.T) {
	const body = "match: {workloads: true, namespaces: [shop-*]}"
	_, err := parseAndScope(body, rule.Options{Namespaces: []string{"pay", "shop-a"}})
	require.NoError(t, err)
	_, err = parseAndScope(body, rule.Options{Namespaces: []string{"pay"}})
	require.ErrorContains(t, err, "covers none of --namespaces pay")
}

func TestTheNoBypassPolicyTakesNoConditionOnTheObject(t *testing.T) {
	r, err := parseAndScope(`keys: variables.images
  lookup: {mirror: m}
  match: {workloads: true, namespaces: [shop-*], conditions: [
    {name: who, expression: "request.userInfo.username != 'a'"}, {name: what, expression: "has(object.metadata.labels)"}, {name: kind, expression: "request.kind.kind != 'Scale'"}]}`, rule.Options{})
	require.NoError(t, err)
	var names []string
	for _, condition := range r.Render(rule.Options{})[2].Policy.Spec.MatchConditions {
		names = append(names, condition.Name)
	}
	assert.Equal(t, []string{"is-in-the-namespaces", "match.vapmirror.io/who"}, names)
}
