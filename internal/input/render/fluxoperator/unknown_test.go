package fluxoperator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

const partlyUnknown = "inputs: [{secret: vapmirror-unknown, plain: text, count: 2, both: {a: known, b: vapmirror-unknown}}], "

func withValue(action string) string {
	return asTemplate("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  value: " + action)
}

func TestAnUnknownValueDecidesNothing(t *testing.T) {
	for _, action := range []string{
		`<< if inputs.secret >>a<< end >>`,
		`<< if false >><< else if eq inputs.secret "live" >>a<< end >>`,
		`<< with $x := inputs.both.b >>a<< end >>`,
		`<< range inputs.secret >>a<< end >>`,
		`<< range inputs.both >><< if . >>a<< end >><< end >>`,
		`<< inputs.secret | upper | eq "LIVE" >>`,
		`<< gt (int inputs.secret) 1 >>`,
		`<< printf "%.2s" inputs.secret | hasPrefix "l" >>`,
		`<< eq "vapmirror-unknown" "live" >>`,
		`<< len inputs.secret >>`,
		`<< get inputs.both inputs.secret >>`,
		`<< (dict inputs.secret 1 | keys) >>`,
		`<< (splitList "." inputs.secret | first) >>`,
		`<< (split "." inputs.secret)._0 >>`,
		`<< has "live" (list inputs.secret) >>`,
		`<< define "x" >><< if . >>a<< end >><< end >><< template "x" inputs.secret >>`,
		`<< inputs.secret.field >>`,
		"a\n<< inputs.secret >>",
		"a\nkind: << inputs.secret >>",
		"a\nmetadata: << inputs.secret >>",
	} {
		got := planSet(t, partlyUnknown+withValue(action), "")
		assert.Contains(t, got.notChecked, "depends on a variable", action)
		assert.Empty(t, got.fault, action)
		assert.Empty(t, got.objects, action)
	}
}

func TestAnUnknownValueShowsWhereItIsPrinted(t *testing.T) {
	for _, action := range []string{
		`<< inputs.secret | quote >>`, `<< inputs.secret | b64enc >>`, `<< inputs.secret | int >>`, `<< trunc 3 inputs.secret >>`,
		`<< inputs.secret | default "a" >>`, `<< toYaml inputs.both | nindent 4 >>`, `{<< inputs.secret >>: a}`,
	} {
		got := planSet(t, partlyUnknown+withValue(action), "")
		require.Len(t, got.objects, 1, action)
		assert.NotEmpty(t, got.objects[0].Causes("data", "value"), action)
		assert.Empty(t, got.notChecked+got.fault, action)
	}
}

func TestKnownValuesWorkBesideUnknownOnes(t *testing.T) {
	for action, want := range map[string]string{
		`<< if eq inputs.plain "text" >>a<< end >>`:              "a",
		`<< if and inputs.both (gt inputs.count 1) >>a<< end >>`: "a",
		`<< or true inputs.secret >>x`:                           "truex",
		`<< get inputs.both "a" | upper >>`:                      "KNOWN",
		`<< index inputs "absent" | default "a" >>`:              "a",
		`<< if index inputs "absent" >>a<< else >>b<< end >>`:    "b",
		`<< range $k, $v := inputs.both >><< $k >><< end >>`:     "ab",
		`<< trunc 2 inputs.plain | repeat 2 >>`:                  "tete",
		`<< ternary "a" "b" true >>`:                             "a",
		`<< printf "%s-%d" inputs.plain inputs.count >>`:         "text-2",
	} {
		got := planSet(t, partlyUnknown+withValue(action), "")
		require.Len(t, got.objects, 1, "%s: %s%s", action, got.notChecked, got.fault)
		assert.Equal(t, want, field(t, got.objects[0], "data", "value"), action)
	}
}

func TestADefaultIsNoAnswer(t *testing.T) {
	for _, path := range [][]string{{"spec", "inputs", "0", "debug"}, {"spec", "resourcesTemplate"}, {"spec"}} {
		set := objectsOf(t, "{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: s}, spec: {inputs: [{debug: false}], "+
			asTemplate("<< if inputs.debug >>"+configMap("a")+"<< end >>")+"}}")[0]
		set.Rendered.Unknown = []manifest.Unknown{{Path: path, Cause: "a variable"}}
		assert.Contains(t, outcomeOf(t, PlanResourceSet(cluster{}, set)).notChecked, "a variable", path)
	}
}

func TestUnknownNamesHideNoObject(t *testing.T) {
	got := planSet(t, "inputs: [{name: vapmirror-unknown, x: a}, {name: vapmirror-unknown, x: b}], "+
		resources(configMap("<< inputs.name >>", ", labels: {x: << inputs.x >>}")), "")
	assert.Len(t, got.objects, 2)

	got = planSet(t, resources(configMap("a-<< inputs.id >>"))+", inputsFrom: [{selector: {matchLabels: {role: zone}}}]", someProviders)
	assert.Len(t, got.objects, 2)
	assert.Contains(t, got.Unknown[0], "the id of an input")
}
