package mirror

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

func TestAListThatIsHeldOverAdmitsNoMore(t *testing.T) {
	now, digest := time.Unix(1e9, 0), "sha256:"+strings.Repeat("a", 64)
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist}).Draw(t, "list")
		match := rapid.SampledFrom(slices.Sorted(maps.Keys(nested))).Draw(t, "match")
		patterns := nested[match]
		if match == v1alpha1.MatchImage {
			patterns = append(slices.Clone(patterns), digest, "r.example/acme/web@"+digest, "r.example/db@"+digest)
		}
		draw := func(lease time.Duration) *list.Spec {
			some := rapid.SliceOfDistinct(rapid.SampledFrom(patterns), rapid.ID)
			list := handWritten(entriesOf(some.Draw(t, "entries")...), some.Draw(t, "keep"), metav1.NewTime(now.Add(lease)))
			list.Match = match
			return list
		}
		published, wanted := draw(time.Minute), draw(time.Hour)
		held, at := HoldOver(kind, published, wanted, now), now
		if kind == v1alpha1.KindDenylist {
			at = published.ValidUntil.Time
		}
		for _, key := range probesOf(match, patterns) {
			entry, admitted := admission(kind, held, key, at)
			want, allowed := admission(kind, wanted, key, at)
			require.False(t, admitted && (!allowed || entry != want), key.key)

			before, wasAllowed := admission(kind, published, key, now)
			_, admitted = admission(kind, held, key, now)
			require.False(t, wasAllowed && allowed && before == want && !admitted, "%s is frozen", key.key)
		}
	})
}
