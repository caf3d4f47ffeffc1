package kyverno_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/importer"
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/ruletest"
)

var options = converted.Options{MaxStaleness: "1h"}

// Each file holds Kyverno's documents, the namespaces that its cases need, and last a RuleTest for the result.
func TestVerdicts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			documents := manifest.Parse(file, content)
			for _, document := range documents {
				require.NoError(t, document.Err)
			}
			result := importer.Convert(t.Context(), documents, options, kinds.Newest)
			for _, left := range result.Left() {
				require.NoError(t, errors.Join(left.Faults...))
			}
			var output bytes.Buffer
			require.NoError(t, result.Write(&output))
			named := map[string][]*manifest.Document{
				"converted":  manifest.Parse("converted", output.Bytes()),
				"namespaces": slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return d.Kind != "Namespace" }),
			}
			read := func(path string) ([]*manifest.Document, error) { return named[filepath.Base(path)], nil }
			suite, err := ruletest.LoadFrom(read, documents[len(documents)-1], nil, kinds.Newest)
			require.NoError(t, err)
			outcome, err := ruletest.Run(t.Context(), []*ruletest.Suite{suite}, false)
			require.NoError(t, err)
			for _, c := range outcome.Cases {
				assert.True(t, c.Passed, "%s: %s %v", c.Name, c.Problem, c.Findings)
			}
			if t.Failed() {
				t.Log(output.String())
			}
		})
	}
}

const (
	onPods    = "match: {any: [{resources: {kinds: [Pod]}}]}"
	denyAll   = "validate: {deny: {}}"
	podsInCEL = `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}`
)

func clusterPolicy(rule string) string {
	return "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: p}\nspec:\n  rules:\n  - {name: r, " + rule + "}\n"
}

func validatingPolicy(expression string) string {
	return "apiVersion: policies.kyverno.io/v1\nkind: ValidatingPolicy\nmetadata: {name: p}\nspec:\n  " + podsInCEL +
		"\n  validations:\n  - expression: |\n      " + expression + "\n"
}

func exception(metadata, spec string) string {
	return "---\napiVersion: kyverno.io/v2\nkind: PolicyException\nmetadata: {name: e" + metadata + "}\nspec: {exceptions: [{policyName: p, ruleNames: [r]}], " + spec + "}\n"
}

func deny(condition string) string {
	return clusterPolicy(onPods + ", validate: {deny: {conditions: {all: [" + condition + "]}}}")
}

func TestWhatIsLeft(t *testing.T) {
	for want, text := range map[string]string{
		"spec.rules[0].validate.patern: unknown field":      clusterPolicy(onPods + ", validate: {patern: {}}"),
		"conditions.all[0].values: unknown field":           deny("{key: a, operator: AnyIn, values: [a]}"),
		"spec.rules[1].mutate":                              clusterPolicy(onPods+", "+denyAll) + "  - {name: s, " + onPods + ", mutate: {patchesJson6902: x}}",
		"is more of JMESPath than a plain path":             deny(`{key: "{{ length(request.object.spec.containers) }}", operator: Equals, value: 1}`),
		"is not a path into the request":                    deny(`{key: "{{ request.roles }}", operator: AnyIn, value: [a]}`),
		"among other text":                                  deny(`{key: "a-{{ request.name }}", operator: Equals, value: a}`),
		`the operator "equals"`:                             deny("{key: a, operator: equals, value: a}"),
		"GreaterThan isn't converted for values":            deny(`{key: "{{ request.name }}", operator: GreaterThan, value: 8h}`),
		"exclude.clusterRoles":                              clusterPolicy(onPods + ", exclude: {clusterRoles: [admin]}, " + denyAll),
		"names no kinds":                                    clusterPolicy("match: {resources: {namespaces: [a]}}, " + denyAll),
		"give its CustomResourceDefinition":                 clusterPolicy("match: {resources: {kinds: [Widget/scale]}}, " + denyAll),
		"rules[0].match: the resource of Widget":            clusterPolicy("match: {resources: {kinds: [Widget]}}, validate: {cel: {paramKind: {}, paramRef: {name: a}}}"),
		"preconditions.any: is empty":                       clusterPolicy(onPods + ", preconditions: {any: []}, " + denyAll),
		"Overrides[0].namespaces: is empty":                 clusterPolicy(onPods + ", validate: {deny: {}, failureActionOverrides: [{action: Enforce, namespaces: []}]}"),
		"compares as 1e+06":                                 deny(`{key: "{{ request.object.spec.priority }}", operator: AnyNotIn, value: [1000000]}`),
		"needs a key and a value":                           deny("{key: a, operator: Equals}"),
		"exactly one of":                                    clusterPolicy(onPods + ", validate: {deny: {}, pattern: {a: b}}"),
		"context[0].apiCall":                                clusterPolicy(onPods + ", context: [{name: c, apiCall: {urlPath: /api}}], " + denyAll),
		"a ConfigMap is converted only where":               clusterPolicy(onPods + ", context: [{name: c, configMap: {name: m}}], " + denyAll),
		"in.yaml:11:":                                       clusterPolicy(onPods+", "+denyAll) + exception("", onPods+", surprise: true"),
		"the exception ends by itself":                      clusterPolicy(onPods+", "+denyAll) + exception(`, labels: {cleanup.kyverno.io/ttl: "2030-01-01"}`, onPods),
		"calls a service":                                   validatingPolicy("http.Get('https://a.example').ok == true"),
		"no plain test of membership":                       validatingPolicy("size(resource.List('v1', 'pods', '').items) < 9"),
		"validations[0].expression: reads other objects":    validatingPolicy("'a' in resource.Get('v1', 'secrets', 'a', 'b').data"),
		"within a string or a longer name":                  validatingPolicy("object.metadata.name != 'object.spec'"),
		"only these versions are converted":                 "apiVersion: kyverno.io/v9\nkind: ClusterPolicy\nmetadata: {name: p}",
		"a MutatingPolicy changes objects":                  "apiVersion: policies.kyverno.io/v1\nkind: MutatingPolicy\nmetadata: {name: p}",
		"is missing, and a Policy judges only its own name": "apiVersion: kyverno.io/v1\nkind: Policy\nmetadata: {name: p}\nspec: {rules: [{name: r, " + onPods + ", " + denyAll + "}]}",
	} {
		policies := kyverno.Convert(manifest.Parse("in.yaml", []byte(text)), options)
		require.Len(t, policies, 1, want)
		assert.ErrorContains(t, errors.Join(policies[0].Faults...), want)
		assert.Empty(t, policies[0].Parts, want)
	}
}

func TestStringsThatAreReadOftenGetNames(t *testing.T) {
	text := deny(`{key: '{{ request.object.metadata.labels."a.example/cost-center" }}', operator: Equals, value: "{{ request.oldObject.metadata.name }}"}`)
	policy := kyverno.Convert(manifest.Parse("in.yaml", []byte(text)), options)[0]
	require.Empty(t, policy.Faults)
	var names []string
	for _, variable := range policy.Parts[0].Policy.Spec.Variables {
		names = append(names, variable.Name)
	}
	assert.Equal(t, []string{"pod", "oldPod", "newCostCenter", "oldName"}, names)
}

func TestMirrors(t *testing.T) {
	for validation, want := range map[string][4]string{
		"object.spec.nodeName in resource.Get('v1', 'configmaps', 'ops', 'm').data['nodes'].split(',')": {
			"Allowlist", "[variables.pod.spec.nodeName]", `(body.data["nodes"].split(",")).map(entry, entry)`, "item"},
		"object.spec.containers.all(c, c.name == 'a' || !(c.image in resource.Get('v1', 'configmaps', 'ops', 'm').data))": {
			"Denylist", `(variables.pod.spec.containers).map(c, !(c.name == "a"), c.image)`, "(body.data).map(entry, entry)", "item"},
		"resource.List('v1', 'services', request.namespace).items.exists(s, object.spec.subdomain == s.metadata.name)": {
			"Allowlist", "[request.namespace + '/' + (variables.pod.spec.subdomain)]", "", "item.metadata.namespace + '/' + (item.metadata.name)"},
	} {
		documents := manifest.Parse("in.yaml", []byte(validatingPolicy(validation)))
		assert.ErrorContains(t, errors.Join(kyverno.Convert(documents, converted.Options{})[0].Faults...), "--max-staleness")
		policy := kyverno.Convert(documents, options)[0]
		require.Empty(t, policy.Faults)
		mirror := policy.Parts[0].Mirrors[0].Spec
		assert.Equal(t, want, [4]string{string(mirror.List), policy.Parts[0].Rule.Spec.Lookups[0].Keys, string(mirror.Select.Items), string(mirror.Select.Key)})
	}
}
