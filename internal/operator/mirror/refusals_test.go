package mirror

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// nested holds, for each match, patterns that lie inside and beside one another.
var nested = map[v1alpha1.Match][]string{
	v1alpha1.MatchExact:  {"a", "b", "c", "d", "e"},
	v1alpha1.MatchPrefix: {"role/*", "role/pay-*", "role/pay-eu", "role/audit", "user/*"},
	v1alpha1.MatchImage:  {"r.example/*", "r.example/acme/*", "r.example/acme/web", "r.example/acme/web:1", "r.example/db"},
	v1alpha1.MatchDomain: {"*.example", "*.shop.example", "eu.shop.example", "pay.example", "*.test"},
	v1alpha1.MatchCIDR:   {"10.0.0.0/8", "10.1.0.0/16", "10.1.2.3/32", "10.2.0.0/16", "2001:db8::/32"},
}

// probe is a key to ask a list about. Parsing it for each question would take most of these tests' time.
type probe struct {
	key string
	// covering holds the patterns that cover the key, narrowest first, and overlapping those given that overlap it.
	covering, overlapping []string
}

// probesOf returns a key for each of the patterns, which must be all that the lists hold.
func probesOf(match v1alpha1.Match, patterns []string) (probes []probe) {
	for _, p := range patterns {
		key := pattern.Example(match, p)
		apart := func(entry string) bool { return !pattern.Overlap(match, entry, key) }
		probes = append(probes, probe{key, pattern.Covering(match, key), slices.DeleteFunc(slices.Clone(patterns), apart)})
	}
	return probes
}

// admission is a model of the rendered policy. It says whether a list admits a key and, for an Allowlist,
// which entry decides. Each entry may belong to another team, so a different one admits different requests.
func admission(kind v1alpha1.ListKind, list *list.Spec, key probe, now time.Time) (entry string, admitted bool) {
	if list == nil {
		return "", false
	}
	covering := key.covering
	frozen := list.Narrowed || !now.Before(list.ValidUntil.Time)
	if frozen && !slices.ContainsFunc(covering, func(p string) bool { return list.Keep[p] }) {
		return "", false
	}
	counts := func(entry string) bool {
		attributes, listed := list.Entries[entry]
		if !listed {
			return false
		}
		end, ends := pattern.Expiry(attributes)
		return !ends || now.Before(end)
	}
	first := slices.IndexFunc(covering, counts)
	if kind == v1alpha1.KindDenylist {
		return "", first < 0 && !slices.ContainsFunc(key.overlapping, counts)
	}
	if first < 0 || pattern.IsWithheld(list.Entries[covering[first]]) {
		return "", false
	}
	return covering[first], true
}

func TestNothingAdmitsWhatTheLastConfirmedListRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &history{world: newWorld(t, time.Minute), answers: map[int64]v1alpha1.Entries{}}
		h.spec.List = rapid.SampledFrom([]v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist}).Draw(t, "list")
		h.spec.Match = rapid.SampledFrom(slices.Sorted(maps.Keys(nested))).Draw(t, "match")
		h.probes = probesOf(h.spec.Match, nested[h.spec.Match])
		h.spec.OnUnconfirmed.Keep = h.patterns(t)
		if h.spec.List == v1alpha1.KindAllowlist && rapid.Bool().Draw(t, "guarded") {
			h.spec.Guards.MaxGrowthPercent = new(int32(50))
		}
		h.reconcile(h.leader)
		t.Repeat(rapid.StateMachineActions(h))
	})
}

// history is a world that remembers what the inventory answered, by the time of the answer.
type history struct {
	*world
	answers map[int64]v1alpha1.Entries
	probes  []probe
}

func (h *history) patterns(t *rapid.T) []string {
	return rapid.SliceOfDistinct(rapid.SampledFrom(nested[h.spec.Match]), rapid.ID).Draw(t, "patterns")
}

func (h *history) answer(t *rapid.T, age time.Duration) Poll {
	h.wait(upTo(t, 10*time.Second))
	poll := Poll{Start: h.now, Age: age, MinAge: age, Source: h.source, List: h.spec.List, Match: h.spec.Match, Entries: entriesOf(h.patterns(t)...)}
	for _, key := range keysOf(poll.Entries) {
		if seconds := rapid.SampledFrom([]int{0, 0, 0, -5, 15, 90}).Draw(t, "lasts"); seconds != 0 {
			poll.Entries[key] = endingAt(h.now.Add(time.Duration(seconds) * time.Second))
		}
	}
	h.answers[poll.confirmedAt().UnixMicro()] = poll.Entries
	return poll
}

func endingAt(end time.Time) runtime.RawExtension {
	return runtime.RawExtension{Raw: fmt.Appendf(nil, `{%q:%q}`, v1alpha1.ExpiresAttribute, end.Format(time.RFC3339))}
}

// requireWithin fails if a list admits what entries refuse, now or later with no controller running.
func (h *history) requireWithin(spec *list.Spec, entries v1alpha1.Entries) {
	whole := &list.Spec{Entries: entries, Match: h.spec.Match, ValidUntil: metav1.NewTime(h.now.AddDate(1, 0, 0))}
	for _, later := range []time.Duration{0, 20 * time.Second, 2 * time.Minute} {
		at := h.now.Add(later)
		for _, key := range h.probes {
			entry, admitted := admission(h.spec.List, spec, key, at)
			if !admitted {
				continue
			}
			if want, allowed := admission(h.spec.List, whole, key, at); !allowed || entry != want {
				require.Fail(h.t, "admitted", "%s, %s from now, by %+v; the inventory said %s", key.key, later, spec, entries)
			}
		}
	}
}

func (h *history) confirmed(checkpoint *v1alpha1.Checkpoint) v1alpha1.Entries {
	entries, answered := h.answers[checkpoint.ConfirmedAt.UnixMicro()]
	require.True(h.t, answered, "the checkpoint has the time of no answer")
	return entries
}

func (h *history) Check(t *rapid.T) {
	if h.stored != nil {
		h.requireWithin(h.published, h.confirmed(h.stored))
	} else if h.published != nil {
		require.Empty(t, h.published.Keep)
		require.Equal(t, NeverConfirmed, h.published.ValidUntil)
	}
	require.Same(t, h.stored, h.decide(h.leader, h.now).Checkpoint, "a second reconcile writes again")
	require.True(t, SameList(h.published, h.decide(h.leader, h.now).List), "a reconcile is overdue")
}

// see has the leader act on a poll. A Denylist must then refuse what the poll listed, whatever became of it.
func (h *history) see(poll Poll, failures ...error) {
	before := h.published
	for _, failure := range failures {
		h.leader.Record(poll, failure)
	}
	h.reconcile(h.leader)
	if h.spec.List != v1alpha1.KindDenylist {
		return
	}
	h.requireWithin(h.published, poll.Entries)
	if before != nil && h.last.State == v1alpha1.StateNarrowed && h.published != nil {
		require.Subset(h.t, keysOf(h.published.Entries), keysOf(unexpired(before.Entries, h.now)), "it shrank during a freeze")
	}
}

func (h *history) Poll(t *rapid.T) {
	poll := h.answer(t, 0)
	if h.see(poll, nil); h.last.Held == nil {
		require.Equal(t, v1alpha1.StateConfirmed, h.last.State)
		require.Equal(t, unexpired(poll.Entries, h.now), h.published.Entries)
	}
}

func (h *history) CachedPoll(t *rapid.T) {
	h.see(h.answer(t, upTo(t, 50*time.Second)-time.Duration(1+len(h.answers))*time.Millisecond), nil)
}

func (h *history) LatePoll(t *rapid.T) {
	poll := h.answer(t, 0)
	h.wait(upTo(t, 2*time.Minute))
	h.see(poll, nil)
}

func (h *history) TooFewEntries(t *rapid.T) { h.see(h.answer(t, 0), errDown) }

func (h *history) Hang(t *rapid.T) { h.wait(upTo(t, 2*time.Minute)) }

func (h *history) Restart(*rapid.T) {
	h.restart()
	h.reconcile(h.leader)
}

func (h *history) EditSpec(t *rapid.T) {
	h.spec.OnUnconfirmed.Keep, h.spec.Override = h.patterns(t), nil
	h.spec.OnUnconfirmed.Action = rapid.SampledFrom([]v1alpha1.UnconfirmedAction{v1alpha1.ActionNarrow, v1alpha1.ActionNarrow, v1alpha1.ActionDelete}).Draw(t, "action")
	if rapid.Bool().Draw(t, "override") {
		h.spec.Override = &v1alpha1.Override{Until: metav1.NewTime(h.now.Add(3 * time.Minute))}
	}
	h.reconcile(h.leader)
}

func (h *history) tamper(t *rapid.T) {
	if h.published != nil && rapid.Bool().Draw(t, "tampered") {
		h.published = handWritten(entriesOf(h.patterns(t)...), h.patterns(t), metav1.NewTime(h.now.AddDate(1, 0, 0)))
		h.published.Match = storedMatch(h.spec.Match)
	}
}

func (h *history) LoseCheckpoint(t *rapid.T) {
	h.stored = nil
	if rapid.Bool().Draw(t, "and the leader") {
		h.restart()
	}
	h.tamper(t)
	h.reconcile(h.leader)
}

func (h *history) CheckpointUnwritable(t *rapid.T) {
	h.leader.Record(h.answer(t, 0), nil)
	h.tamper(t)
	wanted := h.decide(h.leader, h.now)
	h.published = Restrict(h.spec.List, h.published, wanted.List, h.now)
	h.requireWithin(h.published, h.confirmed(wanted.Checkpoint))
	h.reconcile(h.leader)
}

// DeleteMirror may come between storing a poll and publishing it. The mirror is then made again.
func (h *history) DeleteMirror(t *rapid.T) {
	if rapid.Bool().Draw(t, "unpublished") {
		h.leader.Record(h.answer(t, 0), nil)
		h.store(h.leader)
	}
	if h.published != nil && h.stored != nil && h.stored.Source != "" {
		for range 2 {
			decision := DecideOrphan(h.stored, h.published, h.now)
			h.stored, h.published = decision.Checkpoint, decision.List
			h.requireWithin(h.published, h.confirmed(h.stored))
			require.True(t, SameList(h.published, DecideOrphan(h.stored, h.published, h.now).List), "an orphan is written again")
			h.now = h.now.Add(upTo(t, time.Minute))
		}
	}
	h.Restart(t)
}
