package mirror

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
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

func TestWhatFitsOneObject(t *testing.T) {
	numbered := func(count int, format string) v1alpha1.Entries {
		entries := v1alpha1.Entries{}
		for i := range count {
			entries[fmt.Sprintf(format, i)] = runtime.RawExtension{Raw: []byte("{}")}
		}
		return entries
	}
	allows := func(entries v1alpha1.Entries) bool {
		return FitsOneObject(v1alpha1.KindAllowlist, v1alpha1.MatchDomain, entries)
	}
	require.True(t, allows(numbered(50_000, "%d")))
	require.False(t, allows(numbered(50_001, "%d")))
	require.True(t, allows(numbered(14_000, "%094d")))
	require.False(t, allows(numbered(14_001, "%094d")))
	require.False(t, allows(numbered(14_000, "<%093d")), "JSON escapes the bracket")

	hosts := numbered(14_000, "a.%050d.example")
	require.True(t, allows(hosts))
	require.False(t, FitsOneObject(v1alpha1.KindDenylist, v1alpha1.MatchDomain, hosts), "its index counts")
}

func TestARestrictedLeaseAdmitsOnlyWhatBothLeasesDo(t *testing.T) {
	now, keys := time.Unix(1e9, 0), []string{"a", "b"}
	rapid.Check(t, func(t *rapid.T) {
		draw := func() *list.Spec {
			end := now.Add(time.Duration(rapid.IntRange(-1, 2).Draw(t, "minutes")) * time.Minute)
			spec := newList(nil, "", rapid.SliceOf(rapid.SampledFrom(keys)).Draw(t, "keep"), metav1.NewTime(end))
			spec.Narrowed = rapid.Bool().Draw(t, "narrowed")
			return spec
		}
		admits := func(spec *list.Spec, key string, at time.Time) bool {
			return spec.Keep[key] || !spec.Narrowed && at.Before(spec.ValidUntil.Time)
		}
		published, wanted := draw(), draw()
		both := RestrictLease(published, wanted, now)
		for _, key := range keys {
			require.False(t, admits(both, key, now) && (!admits(published, key, now) || !admits(wanted, key, now)), key)
			// A head can't say that a key is kept by one lease, and admitted only until the end of the other.
			bothRun, bothKeep := admits(published, "other", now) && admits(wanted, "other", now), published.Keep[key] && wanted.Keep[key]
			require.False(t, (bothRun || bothKeep) && !admits(both, key, now), "%s is frozen", key)
			require.False(t, admits(RestrictLease(nil, wanted, now), key, now))
		}
		require.False(t, both.ValidUntil.After(published.ValidUntil.Time) || both.ValidUntil.After(wanted.ValidUntil.Time))
	})
}
