package gatekeeper

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kjson "sigs.k8s.io/json"
)

func TestLiteralsKeepTheirTypes(t *testing.T) {
	for source, want := range map[string]string{
		`null`:                     `null`,
		`["a", "it's"]`:            `['a', 'it\'s']`,
		`[1, 2.0, 1e30]`:           `[dyn(1), dyn(2.0), dyn(1e+30)]`,
		`{"min": 1, "max": 2}`:     `{'max': 2, 'min': 1}`,
		`[{"a": 1}, {"a": "one"}]`: `[dyn({'a': 1}), dyn({'a': 'one'})]`,
		`{"a": [], "b": [true]}`:   `{'a': dyn([]), 'b': dyn([true])}`,
	} {
		var value any
		require.NoError(t, kjson.UnmarshalCaseSensitivePreserveInts([]byte(source), &value))
		got, _ := literal(value)
		assert.Equal(t, want, got)
	}
}

func TestWildcardsCountOnlyAtTheEnds(t *testing.T) {
	assert.Equal(t, "n in ['a', 'b*c'] || n.startsWith('d') || n.endsWith('e') || n.contains('f') || n.contains('')",
		matchesAny("n", []string{"a", "b*c", "d*", "*e", "*f*", "*"}))
}
