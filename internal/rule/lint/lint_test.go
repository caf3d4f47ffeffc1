package lint_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

const (
	exemption = "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, vapmirror-system]}]}"
	lookup    = "variables.team in variables.list"
	// sound is a hand-written lookup with no fault. Each case edits it.
	sound = `
policies:
- metadata: {name: teams}
  spec:
    failurePolicy: Fail
    paramKind: {apiVersion: vapmirror.io/v1alpha1, kind: Allowlist}
    matchConstraints:
      ` + exemption + `
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    matchConditions: [{name: people, expression: "request.userInfo.username != 'robot'"}]
    variables:
    - {name: team, expression: "object.metadata.?labels.?team.orValue('')"}
    - {name: list, expression: params.spec.entries}
    - {name: now, expression: timestamp(object.metadata.creationTimestamp)}
    validations:
    - expression: variables.team in params.spec.keep || variables.now < timestamp(params.spec.validUntil)
    - expression: |
        ` + lookup + `
bindings:
- metadata: {name: teams}
  spec:
    policyName: teams
    validationActions: [Deny]
    paramRef: {name: teams, parameterNotFoundAction: Deny}
`
)

func TestChecks(t *testing.T) {
	const empty = "passes-when-empty spec.validations[1].expression: write the lookup as key in the list"
	for name, c := range map[string]struct{ edits, want []string }{
		"sound":        {},
		"Ignore":       {[]string{"Policy: Fail", "Policy: Ignore"}, []string{"failure-policy-ignore spec.failurePolicy: set failurePolicy: Fail"}},
		"Allow":        {[]string{"Action: Deny", "Action: Allow"}, []string{"param-not-found-allow spec.paramRef.parameterNotFoundAction: set parameterNotFoundAction: Deny"}},
		"no paramRef":  {[]string{"paramRef:", "#"}, []string{"no-param-ref spec.paramRef: add a paramRef"}},
		"Warn":         {[]string{"[Deny]", "[Warn, Audit]"}, []string{"no-deny spec.validationActions: use Deny"}},
		"a wrong name": {[]string{"policyName: teams", "policyName: tems"}, []string{"no-binding metadata.name: add a ValidatingAdmissionPolicyBinding", "no-policy spec.policyName: correct the name"}},
		"no lease":     {[]string{"params.spec.validUntil", "'2030-01-01T00:00:00Z'"}, []string{"ignores-lease spec.validations: compare metadata.creationTimestamp"}},
		"no stamp":     {[]string{"object.metadata.creationTimestamp", "params.spec.confirmedAt"}, []string{"ignores-lease spec.validations: compare"}},
		"or empty":     {[]string{lookup, "size(variables.list) == 0 || " + lookup}, []string{empty}},
		"if not empty": {[]string{lookup, "variables.list.size() > 0 ? " + lookup + " : true"}, []string{empty}},
		"a denylist":   {[]string{lookup, "!(" + lookup + ")"}, []string{empty}},
		"only if listed": {
			[]string{lookup, "variables.list[?variables.team].optMap(e, e.ok).orValue(true)"}, []string{empty},
		},
		"not listed, by index": {[]string{lookup, "!variables.list[?variables.team].hasValue()"}, []string{empty}},
		"listed, by index":     {[]string{lookup, "variables.list[?variables.team].optMap(e, e.ok).orValue(false)"}, nil},
		"list unread":          {[]string{lookup, "true"}, []string{"passes-when-empty spec.validations: write the lookup"}},
		"skipped when empty":   {[]string{"request.userInfo.username != 'robot'", "size(params.spec.entries) > 0"}, []string{"passes-when-empty spec.matchConditions[0].expression: write the lookup"}},
		"a scan":               {[]string{lookup, "variables.list.exists(k, k == variables.team)"}, []string{"scans-param spec.validations[1].expression: look the key up instead: key in params.spec.entries"}},
		"no exemption":         {[]string{exemption, ""}, []string{"blocks-controller spec.matchConstraints: leave kube-system and vapmirror-system out"}},
		"every kind":           {[]string{`[""]`, `["*"]`, "[pods]", `["*"]`}, []string{"blocks-controller spec.matchConstraints: add the group vapmirror.io"}},
		"the controller's ConfigMaps": {
			[]string{exemption, "", "[pods]", "[configmaps]"}, []string{"blocks-controller spec.matchConstraints: leave kube-system and vapmirror-system out"},
		},
		"the controller's Jobs": {
			[]string{exemption, "", `[""]`, "[batch]", "[pods]", "[jobs]"}, []string{"blocks-controller spec.matchConstraints: leave kube-system and vapmirror-system out"},
		},
		"others' ConfigMaps":                       {[]string{"[pods]", "[configmaps]"}, nil},
		"a kind that the controller doesn't write": {[]string{exemption, "", "[pods]", "[services]"}, nil},
		"exempt in the binding": {
			[]string{exemption, "", "[Deny]", "[Deny]\n    matchResources: {" + exemption + "}"},
			[]string{"exemption-in-binding spec.matchResources.namespaceSelector: put the exemption in the policy's"},
		},
		"a variable that reaches itself": {
			[]string{"{name: now,", "{name: all, expression: variables}\n    - {name: loop, expression: '!variables.all.loop'}\n    - {name: now,", lookup, lookup + " && variables.loop"}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var input struct {
				Policies []*admissionv1.ValidatingAdmissionPolicy
				Bindings []*admissionv1.ValidatingAdmissionPolicyBinding
			}
			require.NoError(t, yaml.UnmarshalStrict([]byte(strings.NewReplacer(c.edits...).Replace(sound)), &input))
			findings := lint.Run(input.Policies, input.Bindings, lint.Options{})
			require.Len(t, findings, len(c.want))
			for i, f := range findings {
				assert.Contains(t, string(f.Check)+" "+f.Path+": "+f.Fix, c.want[i])
			}
		})
	}
}
