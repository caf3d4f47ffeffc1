package pattern_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

func TestImagesThatCannotBeRead(t *testing.T) {
	for _, key := range []string{"sha256:abc12", "sha512:a", "abc12", "db", "ghcr.io./a", "[fd00::0a]/a", "[::ffff:a00:1]/a"} {
		assert.Empty(t, pattern.Covering(v1alpha1.MatchImage, key), key)
	}
	for _, key := range []string{digest, "db:latest", "library/db", "sha256:latest"} {
		assert.NotEmpty(t, pattern.Covering(v1alpha1.MatchImage, key), key)
	}
}

// TestOneSpellingOfAnAddress tries every place for zeros in an address, and every place for its ::.
func TestOneSpellingOfAnAddress(t *testing.T) {
	for zeros := range 1 << 8 {
		groups := make([]string, 8)
		for i := range groups {
			groups[i] = []string{"a0", "0"}[zeros>>i&1]
		}
		spellings := []string{strings.Join(groups, ":")}
		for start := range groups {
			for end := start; end < len(groups) && groups[end] == "0"; end++ {
				spellings = append(spellings, strings.Join(groups[:start], ":")+"::"+strings.Join(groups[end+1:], ":"))
			}
		}
		var readable []string
		normals := map[string]bool{}
		for _, spelling := range spellings {
			image := "[" + spelling + "]/web"
			normal, err := pattern.Normalize(v1alpha1.MatchImage, image)
			require.NoError(t, err)
			normals[normal] = true
			if pattern.Covering(v1alpha1.MatchImage, image) != nil {
				readable = append(readable, image)
			}
		}
		require.Len(t, readable, 1, spellings[0])
		require.Equal(t, readable, slices.Collect(maps.Keys(normals)))
	}
}

func TestEntriesThatBecomeOne(t *testing.T) {
	raw := func(text string) runtime.RawExtension { return runtime.RawExtension{Raw: []byte(text)} }
	red, blue, ending := raw(`{"team":"red"}`), raw(`{"team":"blue"}`), raw(`{"vapmirror.io/expires":"2030-01-01T00:00:00Z"}`)
	given := v1alpha1.Entries{
		"r.io/normal": red, "r.io:443/normal": blue,
		"r.io:0443/first": red, "r.io:443/first": blue,
		"r.io/later": ending, "r.io:443/later": blue,
		"r.io/withheld": red, "r.io:0443/withheld": pattern.Withheld(), "r.io:443/withheld": blue,
	}
	before := maps.Clone(given)
	assert.Equal(t, v1alpha1.Entries{"r.io/normal": red, "r.io/first": red, "r.io/later": blue, "r.io/withheld": pattern.Withheld()}, pattern.FoldEntries(v1alpha1.MatchImage, given))
	assert.Equal(t, before, given, "lists are shared")
	assert.Equal(t, before, pattern.FoldEntries(v1alpha1.MatchPrefix, given))
}
