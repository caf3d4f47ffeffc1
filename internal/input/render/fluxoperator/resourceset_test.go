package fluxoperator

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	disabled = ", annotations: {fluxcd.controlplane.io/reconcile: disabled}"

	someProviders = `
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSetInputProvider
metadata: {name: zone.b, namespace: ops, labels: {role: zone}}
spec: {type: Static, defaultValues: {name: b, id: ignored}}
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSetInputProvider
metadata: {name: zone-a, namespace: ops, labels: {role: zone, tier: vapmirror-unknown}}
spec: {type: Static, defaultValues: {name: a}}
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSetInputProvider
metadata: {name: tags, namespace: ops}
spec: {type: OCIArtifactTag}
`
)

// configMap returns a ConfigMap in flow style, with more fields of its metadata.
func configMap(name string, more ...string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q%s}}", name, strings.Join(more, ""))
}

func resources(objects ...string) string { return "resources: [" + strings.Join(objects, ", ") + "]" }

func asTemplate(documents ...string) string {
	return "resourcesTemplate: " + strconv.Quote("---\n"+strings.Join(documents, "\n---\n"))
}

func TestWhichObjectsAreGenerated(t *testing.T) {
	named, two := resources(configMap("<< inputs.name >>")), "inputs: [{name: x}, {name: z}], "
	permute := "inputStrategy: {name: Permute}, "
	for name, c := range map[string]struct{ spec, names, notChecked, fault, leftOut string }{
		"each template for each input": {spec: two + named + ", " + asTemplate(configMap("t-<< inputs.name >>")), names: "x z t-x t-z"},
		"no inputs":                    {spec: asTemplate(configMap("a"), "# nothing", configMap("b")), names: "a b"},
		"a list":                       {spec: asTemplate("{apiVersion: v1, kind: List, items: [" + configMap("a") + "]}"), names: "a"},
		"the first of a name":          {spec: two + resources(configMap("a")) + ", " + asTemplate(configMap("a")), names: "a"},
		"disabled":                     {spec: two + resources(configMap("a", disabled)), leftOut: "ConfigMap a"},
		"disabled, then not":           {spec: two + resources(configMap("a", disabled), configMap("a")), names: "a"},
		"disabled without inputs":      {spec: resources(configMap("a", disabled)) + ", " + asTemplate(configMap("b", disabled)), names: "a", leftOut: "ConfigMap b"},
		"no name":                      {spec: asTemplate(configMap("")), leftOut: "lacks a name"},
		"a missing key":                {spec: "inputs: [{name: null}], " + named, fault: `no entry for key "name"`},
		"a function that is absent":    {spec: asTemplate(`<< env "HOME" >>`), fault: `"env" not defined`},
		"a large integer":              {spec: "inputs: [{name: 12345678}], " + resources(configMap("n<< inputs.name >>")), names: "n12345678"},
		"slugify":                      {spec: "inputs: [{name: Grüne Äpfel}], " + resources(configMap("<< slugify inputs.name >>")), names: "grune-apfel"},

		"steps":                {spec: two + "steps: [{name: one, " + named + "}, {name: two, " + asTemplate(configMap("a")) + "}]", names: "x z a"},
		"one object, 2 steps":  {spec: two + "steps: [{name: one, " + named + "}, {name: two, " + named + "}]", fault: `already in the step "one"`},
		"steps and resources":  {spec: named + ", steps: [{name: one, " + named + "}]", fault: "it has steps"},
		"a step with no parts": {spec: "steps: [{name: one}]", fault: "neither resources"},

		"providers by name, once": {spec: two + named + ", inputsFrom: [{name: zone.b}, {selector: {matchLabels: {role: zone}}}]", names: "x z a b"},
		"the provider field":      {spec: resources(configMap("<< inputs.provider.name >>")) + ", inputs: [{}], inputsFrom: [{name: zone-a}]", names: "my-set zone-a"},
		"a provider's fault":      {spec: resources(configMap("<< inputs.other >>")) + ", inputsFrom: [{name: zone-a}]", fault: `no entry for key "other"`},
		"a live provider":         {spec: two + named + ", inputsFrom: [{name: tags}]", names: "x z", notChecked: "OCIArtifactTag"},
		"only a live provider":    {spec: named + ", inputsFrom: [{name: tags}]", notChecked: "OCIArtifactTag"},
		"a missing provider":      {spec: named + ", inputsFrom: [{name: lost}]", notChecked: "lost"},
		"nothing is selected":     {spec: named + ", inputsFrom: [{selector: {matchLabels: {role: lost}}}]", notChecked: "role=lost"},
		"an unknown label":        {spec: named + ", inputsFrom: [{selector: {matchLabels: {tier: web}}}]", notChecked: "unknown labels"},

		"permutations": {
			spec:  permute + two + resources(configMap("<< inputs.my_set.name >><< inputs.zone_b.name >>-<< inputs.id >>")) + ", inputsFrom: [{name: zone.b}]",
			names: "xb-" + checksum("my_set=0/zone_b=0") + " zb-" + checksum("my_set=1/zone_b=0"),
		},
		"an empty provider is passed over": {spec: permute + resources(configMap("a")) + ", inputsFrom: [{name: zone-a}]", names: "a"},
		"an empty provider counts":         {spec: "inputStrategy: {name: Permute, includeEmptyProviders: true}, " + named + ", inputsFrom: [{name: zone-a}]"},
		"permuted with a live provider": {
			spec:  permute + two + resources(configMap("<< inputs.tags.tag >>"), configMap("<< inputs.my_set.name >>")) + ", inputsFrom: [{name: tags}]",
			names: "x z", notChecked: "OCIArtifactTag",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := planSet(t, c.spec, someProviders)
			assert.Equal(t, c.names, strings.Join(got.names, " "))
			says(t, c.notChecked, got.notChecked)
			says(t, c.fault, got.fault)
			says(t, c.leftOut, strings.Join(got.LeftOut, " "))
		})
	}
}

// says asserts that a message has a part, or is empty if the part is.
func says(t *testing.T, part, message string) {
	t.Helper()
	if part == "" {
		assert.Empty(t, message)
	}
	assert.Contains(t, message, part)
}

func TestHowObjectsAreApplied(t *testing.T) {
	got := planSet(t, "commonMetadata: {labels: {team: pay}}, "+resources(
		configMap("a", ", labels: {team: own, fluxcd.controlplane.io/force: Enabled}"),
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: b, labels: {kept: text, lost: 1}}}",
	), "")
	require.Len(t, got.objects, 2)
	assert.True(t, got.Apply.ServerSide && got.Apply.NoDefaultNamespace)
	assert.Equal(t, "pay", field(t, got.objects[0], "metadata", "labels", "team"))
	assert.True(t, got.objects[0].Rendered.Force && got.objects[0].Rendered.LenientFields)
	assert.False(t, got.objects[1].Rendered.Force || got.objects[1].Rendered.LenientFields)
	assert.Equal(t,
		map[string]any{"team": "pay", "resourceset.fluxcd.controlplane.io/name": "my-set", "resourceset.fluxcd.controlplane.io/namespace": "ops"},
		field(t, got.objects[1], "metadata", "labels"))
}

func TestWhatIsFilledIn(t *testing.T) {
	const original = `
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: ops}
type: kubernetes.io/basic-auth
stringData: {username: me, password: vapmirror-unknown}`
	asking := func(kind, key, from string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, annotations: {%s: %q}}, data: {own: YQ==}}", kind, kind+from, key, from)
	}
	got := planSet(t, resources(
		asking("Secret", copyKey, "ops/login"), asking("ConfigMap", copyKey, "ops/lost"),
		asking("ConfigMap", kubeConfigKey, "ops/remote"), asking("ConfigMap", checksumKey, "Secret/ops/login"),
	), original)
	require.Len(t, got.objects, 4)
	assert.Equal(t, "kubernetes.io/basic-auth", field(t, got.objects[0], "type"))
	assert.Equal(t, "bWU=", field(t, got.objects[0], "data", "username"))
	assert.Equal(t, "YQ==", field(t, got.objects[0], "data", "own"))
	assert.Empty(t, got.objects[0].Causes("data", "username"))
	assert.NotEmpty(t, got.objects[0].Causes("data", "password"))
	assert.Contains(t, got.objects[1].Causes("data", "any")[0], "ops/lost")
	assert.Contains(t, got.objects[2].Causes("data", "address")[0], "kubeconfig")
	assert.Contains(t, got.objects[3].Causes("metadata", "annotations", group+"/checksum")[0], "checksum")

	for _, key := range []string{copyKey, kubeConfigKey, checksumKey} {
		assert.Contains(t, planSet(t, resources(asking("ConfigMap", key, "login")), "").fault, key)
	}
}
