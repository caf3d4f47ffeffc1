package pattern_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// FuzzNormalize reads any text as an entry and as a key. A normal form is stored and read again, so it must not change.
func FuzzNormalize(f *testing.F) {
	for _, seed := range []string{"a*", "*.Shop.example.", "10.0.0.0/8", "::ffff:1.2.3.4", "nginx", "registry.example:5000/team/*", "a/b:1@sha256:00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, match := range []v1alpha1.Match{v1alpha1.MatchPrefix, v1alpha1.MatchDomain, v1alpha1.MatchCIDR, v1alpha1.MatchImage} {
			pattern.Covering(match, text)
			normal, err := pattern.Normalize(match, text)
			if err != nil {
				continue
			}
			again, err := pattern.Normalize(match, normal)
			require.NoError(t, err, match)
			require.Equal(t, normal, again, match)
			require.True(t, pattern.Overlap(match, normal, normal), match)
			pattern.Index(v1alpha1.KindDenylist, &list.Spec{Match: match, Entries: v1alpha1.Entries{normal: {}}})
		}
	})
}
