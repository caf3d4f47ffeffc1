package membership

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/selection"
)

// keysIn returns what the lookup's mirror takes from a ConfigMap whose value "it's" is a text.
func keysIn(t *testing.T, lookup Lookup, text string) (keys []string, err error) {
	meter := &memory.Meter{}
	programs, err := expression.Compile(&v1alpha1.InventoryMirrorSpec{Source: v1alpha1.Source{Kubernetes: &lookup.Source}, Select: lookup.Select}, meter)
	require.NoError(t, err)
	configMap, err := json.Marshal(map[string]any{"data": map[string]string{"it's": text}})
	require.NoError(t, err)
	body, err := page.ParseJSON(configMap, meter)
	require.NoError(t, err)
	s := selection.Selector{Programs: programs, MaxAttributeBytes: 1000, Add: func(key string, _ []byte) error {
		keys = append(keys, key)
		return nil
	}}
	_, err = s.AddPage(t.Context(), page.Page{Body: body})
	return keys, err
}

func TestListInJSON(t *testing.T) {
	lookup := InConfigMap("ops", "m", "it's", "[]", true)
	for text, want := range map[string][]string{`["a", "b,c"]`: {"a", "b,c"}, "[\n  \"a\"\n]\n": {"a"}, "[]": nil, `["a\"b"]`: {`a"b`}} {
		keys, err := keysIn(t, lookup, text)
		require.NoError(t, err, text)
		assert.Equal(t, want, keys)
	}
	for _, text := range []string{"", "a*", `"a"`, `["a", 1]`, `{"a": "b"}`} {
		_, err := keysIn(t, lookup, text)
		assert.Error(t, err, text)
	}
}

func TestListInCEL(t *testing.T) {
	configMaps := func(string, string) string { return "ConfigMap" }
	const get = "resource.Get('v1', 'configmaps', 'ops', 'm')"
	for validation, want := range map[string][]string{
		`request.name in ` + get + `.data["it's"].split(',')`:                      {"a", "b"},
		`request.name in ` + get + `.data`:                                         {"it's"},
		get + `.data["it's"].split(',').exists(x, x.upperAscii() == request.name)`: {"A", "B"},
	} {
		lookup, ok := InCEL(validation, configMaps)
		require.True(t, ok, validation)
		keys, err := keysIn(t, lookup, "a,b")
		require.NoError(t, err, validation)
		assert.Equal(t, want, keys)
	}
	for _, validation := range []string{
		`request.name in ` + get + `.data[request.namespace].split(',')`,
		`request.name in ` + get + `.data && request.dryRun`,
		`object.spec.containers.exists(c, c.image in ` + get + `.data)`,
		get + `.data.exists(x, x + request.namespace == request.name)`,
		`'a' in resource.Get('v1', 'configmaps', request.namespace, 'm').data`,
	} {
		_, ok := InCEL(validation, configMaps)
		assert.False(t, ok, validation)
	}
}
