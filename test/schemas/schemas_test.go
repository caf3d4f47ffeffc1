// Package schemas tests the JSON Schemas against the files that the product itself accepts.
package schemas

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func compile(t *testing.T, name string) *jsonschema.Schema {
	schema, err := jsonschema.NewCompiler().Compile("../../config/schemas/" + name + ".json")
	require.NoError(t, err)
	return schema
}

func parse(t *testing.T, text string) any {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	require.NoError(t, err)
	return value
}

func TestStartersAndSamplesAreValid(t *testing.T) {
	checked := map[string]int{}
	for _, folder := range []string{"../../config/starters", "../../config/samples"} {
		require.NoError(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".yaml" {
				return err
			}
			data, err := os.ReadFile(path)
			for text := range strings.SplitSeq(string(data), "\n---\n") {
				object, _ := parse(t, text).(map[string]any)
				if kind, _ := object["kind"].(string); kind == "SplitRule" || kind == "RuleTest" || kind == "InventoryMirror" {
					assert.NoError(t, compile(t, strings.ToLower(kind)).Validate(object), path)
					checked[kind]++
				}
			}
			return err
		}))
	}
	assert.Len(t, checked, 3)
}

func TestMistakesAreInvalid(t *testing.T) {
	const head = "apiVersion: vapmirror.io/v1alpha1\nmetadata: {name: a}\n"
	for _, c := range []struct{ schema, text, right, wrong string }{
		{"splitrule", head + "kind: SplitRule\nspec: {match: {workloads: true}, lookup: {mirror: m, when: Always}}", "Always", "Sometimes"},
		{"splitrule", head + "kind: SplitRule\nspec: {match: {workloads: true}, lookups: [{name: a, mirror: m, unique: true}]}", "unique", "uniq"},
		{"ruletest", head + "kind: RuleTest\nspec: {policies: [a], cases: [{name: a, object: {kind: Pod}, expect: {verdict: admit}}]}", "admit", "allow"},
		{"waivers", head + "kind: Waivers\nspec: {rule: r, entries: [{kind: Pod, name: a, until: '2030-01-01', owner: o, reason: r}]}", "owner: o, ", ""},
		{"inventorymirror", head + "kind: InventoryMirror\nspec: {source: {url: 'https://a.example'}, select: {key: item}, maxStaleness: 5m}", "key", "keys"},
		{"config", "render: true\npolicy: rules\nkubernetes-version: 1.30\nleave-out: [{path: [old/], reason: gone}]", "render", "fetch"},
	} {
		schema := compile(t, c.schema)
		assert.NoError(t, schema.Validate(parse(t, c.text)), c.text)
		assert.Error(t, schema.Validate(parse(t, strings.Replace(c.text, c.right, c.wrong, 1))), "%s with %q", c.schema, c.wrong)
	}
}

func TestEveryFieldHasADescription(t *testing.T) {
	var visit func(path string, schema *jsonschema.Schema)
	visit = func(path string, schema *jsonschema.Schema) {
		for name, field := range schema.Properties {
			if path != "" || name != "spec" && name != "status" {
				assert.NotEmpty(t, field.Description, "%s%s", path, name)
			}
			visit(path+name+".", field)
		}
		for _, inner := range []any{schema.Items, schema.AdditionalProperties} {
			if inner, is := inner.(*jsonschema.Schema); is {
				visit(path, inner)
			}
		}
	}
	for _, name := range []string{"splitrule", "ruletest", "waivers", "inventorymirror", "config"} {
		visit("", compile(t, name))
	}
}
