package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

func newListWorld(t *testing.T, kind v1alpha1.ListKind, match v1alpha1.Match, keep ...string) *world {
	w := newWorld(t, time.Minute, keep...)
	w.spec.List, w.spec.Match = kind, match
	w.reconcile(w.leader)
	return w
}

// answer lets a second pass, and then has the inventory give the entries.
func (w *world) answer(entries v1alpha1.Entries) {
	w.wait(time.Second)
	w.poll(0, entries)
	w.reconcile(w.leader)
}

func TestShrinkGuard(t *testing.T) {
	for name, test := range map[string]struct {
		limit         *int32
		before, after []string
		held          int32
	}{
		"half":                    {nil, []string{"a", "b", "c", "d"}, []string{"a", "b"}, 0},
		"more than half":          {nil, []string{"a", "b", "c"}, []string{"a"}, 2},
		"the only entry":          {nil, []string{"a"}, []string{"b"}, 0},
		"one, under a set limit":  {new(int32(50)), []string{"a"}, []string{"b"}, 1},
		"all, with the guard off": {new(int32(100)), []string{"a", "b"}, nil, 0},
		"beside many additions":   {nil, []string{"a", "b"}, []string{"c", "d", "e", "f"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newListWorld(t, v1alpha1.KindDenylist, "")
			w.spec.Guards.MaxShrinkPercent = test.limit
			w.answer(entriesOf(test.before...))
			lease := w.published.ValidUntil
			w.answer(entriesOf(test.after...))
			w.answer(entriesOf(test.after...))
			if test.held > 0 {
				require.Equal(t, test.held, w.last.Held.Removals)
				require.Equal(t, entriesOf(append(test.before, test.after...)...), w.published.Entries)
				require.True(t, lease.Equal(&w.published.ValidUntil), "the lease is renewed")
				w.approved = w.last.Held.Revision
				w.reconcile(w.leader)
			}
			require.Equal(t, v1alpha1.StateConfirmed, w.last.State)
			require.Equal(t, entriesOf(test.after...), w.published.Entries)
		})
	}
}

func TestAFrozenDenylist(t *testing.T) {
	w := newListWorld(t, v1alpha1.KindDenylist, v1alpha1.MatchDomain, "*.Shop.example.", "pay.example")
	require.True(t, w.published.Narrowed)
	require.Empty(t, w.published.Keep, "nothing is kept before the first confirmation")

	w.answer(entriesOf("bad.shop.example", "evil.test"))
	w.wait(time.Minute)
	require.True(t, w.published.Narrowed)
	require.Equal(t, entriesOf("bad.shop.example", "evil.test"), w.published.Entries)
	require.Equal(t, []string{"*.shop.example", "pay.example"}, keysOf(w.published.Keep))
	require.NotEmpty(t, w.published.Within)

	w.spec.OnUnconfirmed.Keep = []string{"pay.example", "*.example"}
	w.reconcile(w.leader)
	require.Equal(t, []string{"pay.example"}, keysOf(w.published.Keep))
}

func TestALostDenylistNeedsTheSameAnswerOrApproval(t *testing.T) {
	w := newListWorld(t, v1alpha1.KindDenylist, "", "a")
	w.answer(entriesOf("a", "b", "c"))
	w.stored, w.published = nil, nil
	w.spec.Override = &v1alpha1.Override{Until: metav1.NewTime(epoch.Add(time.Hour))}
	w.restart()
	w.answer(entriesOf("c"))
	require.NotNil(t, w.last.Held)
	require.True(t, w.published.Narrowed)
	require.Empty(t, w.published.Keep)

	w.answer(entriesOf("a", "b", "c"))
	require.Equal(t, v1alpha1.StateConfirmed, w.last.State)
}

func TestNarrowingPatterns(t *testing.T) {
	w := newListWorld(t, v1alpha1.KindAllowlist, v1alpha1.MatchDomain, "*.shop.example", "unlisted.test")
	w.spec.Guards.MaxGrowthPercent = new(int32(0))
	w.answer(entriesOf("*.example", "eu.shop.example", "us.shop.example", "pay.example"))
	w.answer(entriesOf("*.example", "eu.shop.example", "pay.example", "new.example"))
	w.wait(time.Minute)

	want := entriesOf("*.example", "eu.shop.example")
	want["us.shop.example"] = pattern.Withheld()
	require.Equal(t, want, w.published.Entries)
	require.Equal(t, []string{"*.shop.example"}, keysOf(w.published.Keep))

	content := ConfigMapContent("m", &v1alpha1.ConfigMapTarget{Layout: v1alpha1.LayoutLines, DataKey: "keys"}, w.published)
	require.Equal(t, "eu.shop.example", content.Data["keys"])
	require.Equal(t, "eu.shop.example", content.Annotations[v1alpha1.KeepAnnotation])
}

func TestAnEditOfMatchWaitsForAConfirmation(t *testing.T) {
	w := newListWorld(t, v1alpha1.KindAllowlist, "")
	w.answer(entriesOf("role/*"))
	w.spec.Match, w.source = v1alpha1.MatchPrefix, "two"
	w.fail()
	require.Empty(t, w.published.Match)
	w.answer(entriesOf("role/*"))
	require.Equal(t, v1alpha1.MatchPrefix, w.published.Match)
	require.Equal(t, []int32{5, 0}, w.published.Lengths)
}

func TestExceptionsAreInNormalForm(t *testing.T) {
	until := v1alpha1.Override{Until: metav1.NewTime(epoch.Add(time.Hour))}
	w := newListWorld(t, v1alpha1.KindDenylist, v1alpha1.MatchImage)
	w.spec.Exceptions = []v1alpha1.Exception{{Key: "nginx:1", Override: until}, {Key: "no image", Override: until}}
	w.answer(entriesOf())
	require.Equal(t, "docker.io/library/nginx:1", w.published.Exceptions[0].Key)
	require.Equal(t, "no image", w.published.Exceptions[1].Key)
}

func TestAnEntryIsDroppedAtItsEnd(t *testing.T) {
	end := epoch.Add(10 * time.Second)
	w := newListWorld(t, v1alpha1.KindAllowlist, "", "a")
	w.answer(v1alpha1.Entries{"a": endingAt(end), "ended": endingAt(epoch)})
	require.Equal(t, []string{"a"}, keysOf(w.published.Entries))

	orphan := DecideOrphan(w.stored, w.published, w.now)
	require.Equal(t, end, orphan.Next)
	require.Empty(t, DecideOrphan(w.stored, w.published, end).List.Entries)

	content := ConfigMapContent("m", &v1alpha1.ConfigMapTarget{Layout: v1alpha1.LayoutKeys}, w.published)
	_, next := NarrowAbandoned(content, w.now)
	require.Equal(t, end, next)
	data, _ := NarrowAbandoned(content, end)
	require.Empty(t, data)

	w.wait(end.Sub(w.now))
	require.Empty(t, w.published.Entries)
	require.Empty(t, w.published.Keep)
	require.Equal(t, v1alpha1.StateConfirmed, w.last.State)
}
