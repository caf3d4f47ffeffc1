package explain_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/check"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

// traced checks manifests with traces and without, and requires that nothing else differs.
func traced(t *testing.T, options preflight.Options, manifests string) *report.Report {
	run := func(tracing explain.Tracing) *report.Report {
		options.Tracing = tracing
		evaluator, err := preflight.New(t.Context(), options)
		require.NoError(t, err)
		result, err := check.Run(t.Context(), evaluator, &manifest.Input{Documents: manifest.Parse("site.yaml", []byte(manifests))}, check.Options{User: apiserver.User("dev")})
		require.NoError(t, err)
		result.Identify()
		return result
	}
	plain, with := run(explain.TraceNothing), run(explain.TraceFailures)
	require.Equal(t, facts(plain), facts(with))
	require.Equal(t, plain.ExitCode(), with.ExitCode())
	require.Equal(t, plain.Coverage(), with.Coverage())
	return with
}

func text(r *report.Report) string {
	var lines []string
	for _, result := range r.Results {
		for _, finding := range result.Findings {
			lines = append(append(lines, finding.Message, finding.Hint), finding.Trace.Lines()...)
		}
		for _, trace := range result.Traces {
			lines = append(lines, trace.Lines()...)
		}
	}
	return strings.Join(lines, "\n")
}

func given(policies string) preflight.Options {
	return preflight.Options{State: cluster.Empty(time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)), Documents: manifest.Parse("policy.yaml", []byte(policies))}
}

func plainPolicy(resource, match, spec string) string {
	return `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [` + resource + `]}], ` + match + `}
  ` + spec
}

func TestTraceOfALookup(t *testing.T) {
	got := text(traced(t, preflight.Options{State: installed(t, hosts, asRendered, lists)}, site("a", "theirs.example")+site("b", "broken.example")))
	assert.Contains(t, got, `key => "theirs.example"`)
	assert.Contains(t, got, `entry.team == request.namespace => false`)
	assert.Contains(t, got, `entry.team => "pay"`)
	assert.Contains(t, got, `entry.team can't be evaluated for the key "broken.example": no such key: team; the attributes of the entry "broken.example" are: none`)
	assert.NotContains(t, got, "variables._")
	assert.NotContains(t, got, "composited")
}

func TestTraceOfAPlainPolicy(t *testing.T) {
	const fails = "validations: [{expression: 'false'}]"
	for want, policy := range map[string]string{
		`k => "bb"  (the first element that fails, at index 1)`: plainPolicy("configmaps", "", `validations: [{expression: "object.data.keys.split(' ').all(k, size(k) == 1)"}]`),
		`policy.yaml:6: object.data.key can't be evaluated: no such key: key; the fields of object.data are: "keys"`: plainPolicy("configmaps", "",
			"variables: [{name: v, expression: object.data.key}]\n  validations: [{expression: variables.v == 1}]"),
		`its resourceRules don't cover CREATE of v1 configmaps "site"`:                 plainPolicy("pods", "", fails),
		"its objectSelector (a=b) doesn't select the object, which has no label a":     plainPolicy("configmaps", "objectSelector: {matchLabels: {a: b}}", fails),
		"its namespaceSelector (a=b) doesn't select the namespace shop":                plainPolicy("configmaps", "namespaceSelector: {matchLabels: {a: b}}", fails),
		"its match condition named is false\n  object.metadata.name == \"x\" => false": plainPolicy("configmaps", "", `matchConditions: [{name: named, expression: "object.metadata.name == 'x'"}]`+"\n  "+fails),
		"its failurePolicy is Ignore\n  object.x ? true : false => error":              plainPolicy("configmaps", "", "failurePolicy: Ignore\n  validations: [{expression: 'object.x ? true : false'}]"),
	} {
		assert.Contains(t, text(traced(t, given(policy), site("site", "a bb ccc"))), want)
	}
}

func TestTraceOfAPolicyWithNoBinding(t *testing.T) {
	state, err := cluster.FromDocuments(manifest.Parse("state.yaml", []byte(plainPolicy("configmaps", "", "validations: [{expression: 'false'}]"))), time.Now())
	require.NoError(t, err)
	assert.Contains(t, text(traced(t, preflight.Options{State: state}, site("site", "a"))), "policy p didn't match: it has no binding")
}

func TestNoTraceShowsASecretsValue(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop, annotations: {copy: hunter22}}, stringData: {keys: hunter22}}"
	for _, resource := range []string{"secrets", "configmaps"} {
		for _, expression := range []string{
			"object.data.keys.substring(1) == ''", "variables.all.data.all(k, v, v == '')", "[object].all(o, o.data.keys == '')",
			"variables.part == ''", "dyn(variables)['part'] == ''", "object.metadata.?annotations.?copy.orValue('a') == ''", "object.data.map(k, object.data[k]) == []",
		} {
			policy := plainPolicy(resource, "", "variables: [{name: all, expression: object}, {name: part, expression: 'object.data.keys.substring(2)'}]\n"+
				`  validations: [{expression: "`+expression+`"}]`)
			result := traced(t, given(policy), secret+site("filled-in", "x-hunter22"))
			written, err := json.Marshal(result.Results)
			require.NoError(t, err)
			assert.Contains(t, string(written), `"trace"`, expression)
			assert.NotRegexp(t, "nter22|udGVyMjI", string(written), expression)
		}
	}
}

// TestTracesOfPublicPolicies takes every twentieth case of a corpus that isn't part of the repository.
func TestTracesOfPublicPolicies(t *testing.T) {
	root := os.Getenv("VAPMIRROR_CORPUS")
	if root == "" || testing.Short() {
		t.Skip("VAPMIRROR_CORPUS is not set, or the run is short")
	}
	policies, err := os.ReadFile(filepath.Join(root, "conformance/kubescape/policies.yaml"))
	require.NoError(t, err)
	cases, err := filepath.Glob(filepath.Join(root, "conformance/kubescape/*.txtar"))
	require.NoError(t, err)
	var manifests string
	for i := 0; i < len(cases); i += 20 {
		archive, err := txtar.ParseFile(cases[i])
		require.NoError(t, err)
		manifests += "\n---\n" + string(archive.Files[len(archive.Files)-1].Data)
	}
	var count int
	for _, result := range traced(t, given(string(policies)), manifests).Results {
		for _, finding := range result.Findings {
			if finding.Validation != nil {
				require.NotEmpty(t, finding.Trace.Steps, "%s: %s", finding.Check(), finding.Trace.Reason)
				count++
			}
		}
	}
	require.Greater(t, count, 50)
}
