package explain_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/check"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/oncall/keyreport"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/scan"
)

const ruleHead = `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: hosts}
spec:
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  keys: object.data.keys.split(' ')
`

// hosts has a lookup for each way in which a list can refuse, and waivers for a key and for a cause.
const hosts = ruleHead + `  lookups:
  - {name: known, mirror: known, match: Domain, expression: entry.team == request.namespace}
  - {name: denied, mirror: denied, list: Denylist, match: Domain}
  - {name: frozen, mirror: frozen}
  - {name: mismatched, mirror: known}
---
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: hosts}
spec:
  rule: hosts
  entries:
  - {kind: ConfigMap, namespace: shop, name: site, check: known, key: waived.example, until: 2027-01-01, owner: shop, reason: r}
  - {kind: ConfigMap, namespace: shop, name: site, check: hosts-lookup-frozen/0, key: ours.example, until: 2027-02-01, owner: shop, reason: r}
`

const lists = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: vapmirror.io/v1alpha1
kind: Allowlist
metadata: {name: known}
spec:
  match: Domain
  validUntil: "2026-01-01T13:00:00Z"
  keep: {}
  entries: {ours.example: {team: shop}, theirs.example: {team: pay}, broken.example: {}}
  exceptions: [{kind: ConfigMap, namespace: shop, name: site, key: excepted.example, until: "2026-01-01T14:00:00Z", reason: r}]
---
apiVersion: vapmirror.io/v1alpha1
kind: Denylist
metadata: {name: denied}
spec: {match: Domain, validUntil: "2026-01-01T13:00:00Z", keep: {}, entries: {a.bad.example: {}}, within: {"*.bad.example": a.bad.example}}
---
apiVersion: vapmirror.io/v1alpha1
kind: Allowlist
metadata: {name: frozen}
spec: {validUntil: "2026-01-01T11:00:00Z", keep: {}, entries: {ours.example: {}}}
`

func site(name, keys string) string {
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: shop}, data: {keys: %q}}", name, keys)
}

// installed returns a state with a rule's policies, each validation edited, and with more objects.
func installed(t *testing.T, source string, edit func(*admissionv1.Validation), objects string) cluster.State {
	rules, others, err := rule.Extract(manifest.Parse("rule.yaml", []byte(source)), kinds.Newest)
	require.NoError(t, err)
	files, _, err := waiver.Extract(others)
	require.NoError(t, err)
	waivers, err := waiver.NewSet(files, rules, nil)
	require.NoError(t, err)
	rendered, err := waivers.Render(rules[0], rule.Options{})
	require.NoError(t, err)
	for _, bound := range rendered {
		for i := range bound.Policy.Spec.Validations {
			edit(&bound.Policy.Spec.Validations[i])
		}
		written := []any{bound.Policy}
		for _, binding := range bound.Bindings {
			written = append(written, binding)
		}
		for _, object := range written {
			text, err := json.Marshal(object)
			require.NoError(t, err)
			objects += "\n---\n" + string(text)
		}
	}
	state, err := cluster.FromDocuments(manifest.Parse("state.yaml", []byte(objects)), time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))
	require.NoError(t, err)
	return state
}

func asRendered(*admissionv1.Validation) {}

func checked(t *testing.T, state cluster.State, manifests string) *report.Report {
	evaluator, err := preflight.New(t.Context(), preflight.Options{State: state})
	require.NoError(t, err)
	result, err := check.Run(t.Context(), evaluator, &manifest.Input{Documents: manifest.Parse("site.yaml", []byte(manifests))}, check.Options{User: apiserver.User("dev")})
	require.NoError(t, err)
	result.Identify()
	return result
}

// facts returns all that a report says of its findings, but for their messages.
func facts(r *report.Report) (lines []string) {
	for _, result := range r.Results {
		for _, f := range result.Findings {
			lines = append(lines, fmt.Sprintf("%s %s %q %s %v %s %s", result.Name, f.Check(), f.Subject, f.Severity, f.Waiver, f.Hint, f.ID))
		}
	}
	return lines
}

func TestRewordingEveryRefusalChangesNothingElse(t *testing.T) {
	objects := site("site", "ours.example theirs.example new.example newer.example waived.example excepted.example *.bad.example no/host") +
		site("fails", "broken.example new.example")
	type outcome struct {
		checked, scanned *report.Report
		keys             []keyreport.Key
	}
	judge := func(edit func(*admissionv1.Validation)) (o outcome) {
		state := installed(t, hosts, edit, lists+objects)
		evaluator, err := preflight.New(t.Context(), preflight.Options{State: state})
		require.NoError(t, err)
		o.scanned, err = scan.Run(t.Context(), evaluator, scan.Options{})
		require.NoError(t, err)
		o.scanned.Identify()

		state = installed(t, hosts, edit, lists)
		o.checked = checked(t, state, objects)
		explainer, err := keyreport.New(t.Context(), state, apiserver.User("dev"), "shop", oncall.Commands{Program: "vapmirror"}, keyreport.Question{})
		require.NoError(t, err)
		explanation, err := explainer.Manifests(t.Context(), manifest.Parse("site.yaml", []byte(objects)))
		require.NoError(t, err)
		for _, object := range explanation.Objects {
			for _, lookup := range object.Lookups {
				for _, key := range lookup.Keys {
					if key.Outcome == keyreport.Refused {
						key.Why = "" // It quotes the message.
					}
					o.keys = append(o.keys, key)
				}
			}
		}
		return o
	}

	want := judge(asRendered)
	causes := map[string]bool{}
	for _, key := range want.keys {
		causes[fmt.Sprint(key.Cause, " ", key.Entry)] = true
	}
	for _, cause := range []string{"unconfirmed ", "missing ", "denied a.bad.example", "unapproved theirs.example", "unreadable ", "mismatched "} {
		require.Contains(t, causes, cause)
	}
	all := strings.Join(facts(want.checked), "\n")
	for _, excused := range []string{`"waived.example" info waived`, `"ours.example" info waived`, `"excepted.example" info allowed by an exception`} {
		require.Contains(t, all, excused)
	}

	// Every other message names no key, and the rest name a wrong one in the words of a real refusal.
	count := 0
	got := judge(func(v *admissionv1.Validation) {
		count++
		v.Message, v.MessageExpression = "no", ""
		if count%2 == 0 {
			v.MessageExpression = `'rule hosts: "decoy.example" is denied, whose entry is "decoy.example"'`
		}
	})
	assert.ElementsMatch(t, facts(want.checked), facts(got.checked))
	assert.ElementsMatch(t, facts(want.scanned), facts(got.scanned))
	assert.ElementsMatch(t, want.keys, got.keys)
	got.checked.Compare(want.checked)
	assert.Equal(t, report.ExitClean, got.checked.ExitCode())
	assert.Empty(t, got.checked.Fixed)
}

func TestEachKeyThatIsNoStringHasAFinding(t *testing.T) {
	source := strings.Replace(ruleHead, "object.data.keys.split(' ')", `"dyn([dyn(1), dyn(2), dyn(null), dyn([3])])"`, 1) + "  lookup: {mirror: numbers, list: Denylist}"
	state := installed(t, source, asRendered, lists+`---
{apiVersion: vapmirror.io/v1alpha1, kind: Denylist, metadata: {name: numbers}, spec: {validUntil: "2026-01-01T13:00:00Z", keep: {}, entries: {}}}`)
	var keys []string
	for _, finding := range checked(t, state, site("site", "")).Results[0].Findings {
		keys = append(keys, finding.Subject)
	}
	assert.Equal(t, []string{"1", "2", "[3]", "null"}, keys)
}

func TestNoBaselineExcusesKeysThatAreUnknown(t *testing.T) {
	const lookup = "  lookup: {mirror: known, match: Domain, expression: entry.team == 'shop'}"
	withKeys := func(keys string) string {
		return strings.Replace(ruleHead, "object.data.keys.split(' ')", strconv.Quote(keys), 1) + lookup
	}
	for name, state := range map[string]cluster.State{
		"an edited lookup": installed(t, ruleHead+lookup, func(v *admissionv1.Validation) { v.Expression = "(" + v.Expression + ")" }, lists),
		"keys that fail":   installed(t, withKeys("object.data.absent.split(' ')"), asRendered, lists),
		"a key that is no string, beside one that fails": installed(t, withKeys("dyn([dyn('broken.example'), dyn(80)])"), asRendered, lists),
	} {
		// A merge compares reports that it has read from files.
		text, err := json.Marshal(checked(t, state, site("site", "old.example new.example")))
		require.NoError(t, err)
		var later report.Report
		require.NoError(t, json.Unmarshal(text, &later))
		later.Compare(checked(t, state, site("site", "old.example")))
		assert.Equal(t, report.ExitRejected, later.ExitCode(), name)
		assert.Empty(t, later.Fixed, name)
	}
}

func TestAScanDoesNotPassOverAnEditedLookup(t *testing.T) {
	source := strings.Replace(ruleHead, "[configmaps]", "[pods]", 1) +
		"  lookups: [{name: a, mirror: frozen}, {name: b, mirror: frozen}]"
	edited := false
	state := installed(t, strings.Replace(source, "object.data.keys", "object.spec.hostname", 1), func(v *admissionv1.Validation) {
		if !edited {
			v.Expression, edited = "("+v.Expression+")", true
		}
	}, lists)
	evaluator, err := preflight.New(t.Context(), preflight.Options{State: state})
	require.NoError(t, err)
	scanned, err := scan.Run(t.Context(), evaluator, scan.Options{Usage: true})
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(scanned.Coverage().NotChecked), "the Pods that hosts-lookup-a exempts")
	assert.Contains(t, fmt.Sprint(scanned.Coverage().LeftOut), "the keys of hosts-lookup-a")
	assert.Empty(t, scanned.Usage, "no entry may be called unused")
}

func TestAMessageNamesItsOwnKeyWhenKeysComeFromAMap(t *testing.T) {
	var data []string
	for i := range 20 {
		data = append(data, fmt.Sprintf("host-%d.example: ''", i))
	}
	state := installed(t, strings.Replace(hosts, "object.data.keys.split(' ')", "object.data.map(host, host)", 1), asRendered, lists)
	result := checked(t, state, "{apiVersion: v1, kind: ConfigMap, metadata: {name: many, namespace: shop}, data: {"+strings.Join(data, ", ")+"}}")
	named := 0
	for _, f := range result.Results[0].Findings {
		if f.Subject != "" {
			assert.Contains(t, f.Message, f.Subject)
			named++
		}
	}
	assert.Equal(t, 3*len(data), named, "each lookup but the Denylist's refuses every key")
}

func TestASpentBudgetIsExplained(t *testing.T) {
	// A search is charged by the product of the two lengths, and takes no time.
	state := installed(t, ruleHead+"  lookup: {mirror: known, match: Domain, expression: object.data.text.contains(object.data.text)}", asRendered, lists)
	for want, c := range map[string]struct{ length, keys int }{
		"it has 101 keys to look up, and a lookup is only sure to manage 100": {1000, 101},
		"it has 1 key to look up, and a lookup manages 100 unless":            {11_000, 1},
	} {
		object := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: site, namespace: shop}, data: {keys: %q, text: %s}}",
			strings.TrimSpace(strings.Repeat("ours.example ", c.keys)), strings.Repeat("x", c.length))
		findings := checked(t, state, object).Results[0].Findings
		require.Len(t, findings, 1)
		assert.Contains(t, findings[0].Hint, "the API server gave up")
		assert.Contains(t, findings[0].Hint, want)
	}
}

func TestAnExcuseThatTheHeadRefusesIsNotShown(t *testing.T) {
	const waivers = `  lookup: {mirror: frozen}
---
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: hosts}
spec:
  rule: hosts
  entries:
  - {kind: ConfigMap, namespace: shop, name: site, check: hosts-lookup/1, key: new.example, until: 2027-01-01, owner: shop, reason: r}
  - {kind: ConfigMap, namespace: shop, name: site, key: waived.example, until: 2027-01-01, owner: shop, reason: r}
`
	var got []string
	for _, f := range checked(t, installed(t, ruleHead+waivers, asRendered, lists), site("site", "new.example waived.example")).Results[0].Findings {
		got = append(got, fmt.Sprint(f.Binding, " ", f.Check(), " ", f.Subject, " ", f.Severity))
	}
	assert.Equal(t, []string{"hosts-lookup hosts-lookup/0 new.example deny", "hosts-lookup hosts-lookup/0 waived.example info"}, got)
}

func TestAnUnprovenKeyKeepsItsOtherRefusal(t *testing.T) {
	state := installed(t, ruleHead+"  lookup: {mirror: known, match: Domain, expression: entry.team == request.namespace}", asRendered, lists)
	evaluator, err := preflight.New(t.Context(), preflight.Options{State: state})
	require.NoError(t, err)
	p := evaluator.Policies()[0]
	refusal := func(cause lookup.Cause) report.Finding {
		index := slices.Index(lookup.Read(p.Definition).Causes, cause)
		return report.Finding{Binding: "hosts-lookup", Validation: &index, Subject: "theirs.example", KeyUse: report.KeyRefused, Severity: report.SeverityDeny}
	}
	for _, cause := range []lookup.Cause{lookup.Missing, lookup.Unapproved} {
		assert.Equal(t, []report.Finding{refusal(cause)}, p.Merge([]report.Finding{refusal(lookup.Unproven), refusal(cause)}), cause)
	}
}
