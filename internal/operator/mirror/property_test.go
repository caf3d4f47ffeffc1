package mirror

import (
	"maps"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // These tests make much garbage and keep little, so the collector would run all the time.
	seeded.Run(m, 500)
}

func TestInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{world: newWorld(t, time.Minute, anyKeys.Draw(t, "keep")...), inventory: entriesOf("a", "b")}
		m.audit = m.check
		m.reconcile(m.leader)
		t.Repeat(rapid.StateMachineActions(m))
		loseCheckpointAndLeader(t, m)
	})
}

// loseCheckpointAndLeader ends a history with the loss of the checkpoint under a new leader, and compares
// what follows with what would have followed had the checkpoint been left in place.
func loseCheckpointAndLeader(t *rapid.T, m *machine) {
	m.audit = nil
	m.restart()
	m.spec.Guards.MaxGrowthPercent = new(int32(0))
	intact := *m.world
	intact.leader = new(*m.leader)
	m.stored = nil
	tampered := rapid.Bool().Draw(t, "tampered")
	if tampered {
		m.tamper(t)
	}
	for step := range 4 {
		pause, keys, fails := upTo(t, time.Minute), anyKeys.Draw(t, "inventory"), rapid.Bool().Draw(t, "fails")
		for _, w := range []*world{m.world, &intact} {
			w.reconcile(w.leader)
			if step == 0 {
				continue
			}
			if w.wait(pause); fails {
				w.fail()
			} else {
				w.confirm(keys...)
			}
		}
		if m.last.State == v1alpha1.StateConfirmed && step > 0 {
			require.Equal(t, v1alpha1.StateConfirmed, intact.last.State, "9: held growth is published")
			return
		}
		if step == 0 && !tampered {
			require.True(t, SameList(intact.published, m.published), "9: had %+v, has %+v", intact.published, m.published)
		}
		if m.published != nil && len(m.published.Entries) > 0 {
			require.NotNil(t, intact.published, "9: a deleted list is back")
			require.Subset(t, keysOf(intact.published.Entries), keysOf(m.published.Entries), "9: the list is wider")
			require.Subset(t, keysOf(intact.published.Keep), keysOf(m.published.Keep), "9: more is kept")
		}
	}
}

var anyKeys = rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID)

// upTo is never zero, and is rarely a whole number of the microseconds that a checkpoint stores.
func upTo(t *rapid.T, limit time.Duration) time.Duration {
	return limit/20*time.Duration(rapid.IntRange(1, 20).Draw(t, "twentieths")) - 1234567
}

// machine pairs a world with a model of the design that never reads the checkpoint.
type machine struct {
	*world
	inventory v1alpha1.Entries
	paused    []*Observed

	// latest is the latest confirming poll that any reconcile has seen.
	latest *Poll
	// frozen is what is left since narrowing, or nil while the lease runs.
	frozen v1alpha1.Entries
}

func (m *machine) deadline(poll *Poll) time.Time {
	return poll.Start.Add(m.spec.MaxStaleness.Duration)
}

func (m *machine) kept(entries v1alpha1.Entries) v1alpha1.Entries {
	kept := maps.Clone(entries)
	maps.DeleteFunc(kept, func(key string, _ runtime.RawExtension) bool {
		_, left := m.frozen[key]
		return m.spec.OnUnconfirmed.Action == v1alpha1.ActionDelete ||
			!slices.Contains(m.spec.OnUnconfirmed.Keep, key) || m.frozen != nil && !left
	})
	return kept
}

func (m *machine) check(by *Observed, decision Decision) {
	t, list := m.t, decision.List
	news := by.Confirmed != nil && (m.latest == nil || by.Confirmed.Start.After(m.latest.Start))
	if news {
		m.latest = by.Confirmed
	}
	require.True(t, m.decide(by, m.now).Checkpoint == m.stored, "6: a second reconcile writes again")
	if m.latest == nil {
		require.Equal(t, v1alpha1.Entries{}, list.Entries, "1: entries before the first confirmation")
		require.Equal(t, NeverConfirmed, list.ValidUntil)
		return
	}

	want := m.latest.Entries
	if decision.State == v1alpha1.StateNarrowed {
		// Only a confirmation that a restart lost, or a lease that may not grow, can cost time.
		if by.Confirmed == m.latest && m.latest.Source == m.source && m.frozen == nil {
			require.False(t, m.now.Before(m.deadline(m.latest).Truncate(time.Second)), "5: narrowed early")
		}
		m.frozen = m.kept(want)
		want = m.frozen
		if m.spec.OnUnconfirmed.Action == v1alpha1.ActionDelete {
			require.Nil(t, list, "5: not deleted")
			return
		}
	} else {
		if m.frozen != nil {
			require.True(t, news && by.Failure == nil, "1, 7: reopened without a new confirmation")
		}
		m.frozen = nil
		require.True(t, m.now.Before(list.ValidUntil.Time), "5: not narrowed at the deadline")
		if by.Finished {
			require.Equal(t, by.Failure == nil, decision.State == v1alpha1.StateConfirmed)
		}
	}
	require.Equal(t, want, list.Entries, "1, 3, 7: not what the latest poll allows")
	require.Equal(t, keysOf(m.kept(want)), keysOf(list.Keep))
	require.NotNil(t, list.Keep)
	require.Equal(t, Revision(want), list.Revision)
	require.False(t, list.ValidUntil.After(m.deadline(m.latest)), "2: the lease is too long")
}

// Check runs after every step, and notices a deadline that no reconcile was asked for.
func (m *machine) Check(t *rapid.T) {
	require.True(t, SameList(m.published, m.decide(m.leader, m.now).List), "5: a reconcile is overdue")
}

func (m *machine) pollInventory(t *rapid.T) {
	if rapid.Bool().Draw(t, "changes") {
		m.inventory = entriesOf(anyKeys.Draw(t, "inventory")...)
		if rapid.Bool().Draw(t, "attributes") {
			m.inventory["a"] = runtime.RawExtension{Raw: []byte(`{"team":"search"}`)}
		}
	}
	m.poll(upTo(t, m.spec.PollTimeout()), m.inventory)
}

func (m *machine) Confirm(t *rapid.T) {
	m.pollInventory(t)
	m.reconcile(m.leader)
	require.Equal(t, v1alpha1.StateConfirmed, m.last.State)
}

func (m *machine) Fail(t *rapid.T) {
	m.wait(upTo(t, m.spec.PollTimeout()))
	m.fail()
	if poll := m.leader.Confirmed; poll != nil && poll.Source == m.source && m.frozen == nil {
		require.WithinDuration(t, m.deadline(poll), m.published.ValidUntil.Time, time.Second, "6: not extended")
	}
}

func (m *machine) Hang(t *rapid.T) { m.wait(upTo(t, 2*m.spec.MaxStaleness.Duration)) }

func (m *machine) Restart(*rapid.T) {
	m.restart()
	m.reconcile(m.leader)
}

func (m *machine) CrashBeforePublishing(t *rapid.T) {
	m.pollInventory(t)
	m.store(m.leader)
	m.Restart(t)
}

func (m *machine) Pause(t *rapid.T) {
	if rapid.Bool().Draw(t, "holds an unseen poll") {
		m.pollInventory(t)
	}
	m.paused = append(m.paused, m.restart())
	m.reconcile(m.leader)
}

func (m *machine) Resume(t *rapid.T) {
	if len(m.paused) == 0 {
		t.Skip("no leader is paused")
	}
	m.reconcile(m.paused[rapid.IntRange(0, len(m.paused)-1).Draw(t, "leader")])
	m.reconcile(m.leader)
}

func (m *machine) tamper(t *rapid.T) {
	m.published = nil
	if rapid.Bool().Draw(t, "edited") {
		m.published = handWritten(entriesOf("a", "z"), []string{"z"}, metav1.NewTime(m.now.AddDate(1, 0, 0)))
	}
}

func (m *machine) HandEdit(t *rapid.T) {
	before := m.published
	m.tamper(t)
	m.reconcile(m.leader)
	require.Equal(t, before == nil, m.published == nil, "7: not undone")
	if before != nil {
		require.Equal(t, before.Entries, m.published.Entries, "7: not undone")
		require.WithinDuration(t, before.ValidUntil.Time, m.published.ValidUntil.Time, 0, "7: not undone")
	}
}

// DeleteCheckpoint changes nothing while the leader runs, whatever becomes of the Allowlist.
func (m *machine) DeleteCheckpoint(t *rapid.T) {
	before := m.published
	m.stored = nil
	if rapid.Bool().Draw(t, "tampered") {
		m.tamper(t)
	}
	m.reconcile(m.leader)
	require.True(t, SameList(before, m.published), "9: had %+v, has %+v", before, m.published)
}

func (m *machine) EditSpec(t *rapid.T) {
	for _, field := range rapid.SliceOfN(rapid.IntRange(0, 3), 1, 3).Draw(t, "fields") {
		switch field {
		case 0:
			m.spec.MaxStaleness.Duration = rapid.SampledFrom([]time.Duration{10500 * time.Millisecond, time.Minute, 5 * time.Minute}).Draw(t, "maxStaleness")
		case 1:
			m.spec.OnUnconfirmed.Keep = anyKeys.Draw(t, "keep")
		case 2:
			m.spec.OnUnconfirmed.Action = rapid.SampledFrom([]v1alpha1.UnconfirmedAction{v1alpha1.ActionNarrow, v1alpha1.ActionDelete}).Draw(t, "action")
		case 3:
			m.source += "'"
		}
	}
	m.reconcile(m.leader)
}

// CheckpointUnwritable publishes what Restrict allows until the write succeeds, perhaps after a failed poll.
func (m *machine) CheckpointUnwritable(t *rapid.T) {
	m.pollInventory(t)
	if rapid.Bool().Draw(t, "tampered") {
		m.tamper(t)
	}
	before := m.published
	m.published = Restrict(m.spec.List, before, m.decide(m.leader, m.now).List, m.now)
	require.Equal(t, before == nil, m.published == nil)
	if before != nil {
		both := maps.Clone(m.inventory)
		maps.DeleteFunc(both, func(key string, _ runtime.RawExtension) bool { return before.Entries[key].Raw == nil })
		require.Equal(t, both, m.published.Entries, "1, 3: must withdraw, and not grow")
		require.False(t, m.published.ValidUntil.After(before.ValidUntil.Time), "2: renewed with no checkpoint")
		require.False(t, m.published.ValidUntil.After(m.deadline(m.leader.Confirmed)), "2: the lease is too long")
	}
	if rapid.Bool().Draw(t, "the next poll fails") {
		m.leader.Record(Poll{}, errDown)
	}
	m.reconcile(m.leader)
}

// DeleteMirror leaves an orphan for a while, and then makes the mirror again.
func (m *machine) DeleteMirror(t *rapid.T) {
	before, end := m.published, m.now.Add(upTo(t, 2*m.spec.MaxStaleness.Duration))
	decision := DecideOrphan(m.stored, before, m.now)
	if next := decision.Next; !next.IsZero() && !next.After(end) {
		decision = DecideOrphan(m.stored, decision.List, next)
	}
	m.now, m.stored, m.published, m.paused = end, decision.Checkpoint, decision.List, nil
	m.status = v1alpha1.InventoryMirrorStatus{}
	if before == nil {
		require.Equal(t, Decision{}, decision)
		m.latest, m.frozen = nil, nil
	} else {
		want := before.Entries
		if !m.now.Before(before.ValidUntil.Time) {
			want = m.kept(want)
		}
		require.NotNil(t, m.published, "8: a missing param stops healing")
		require.Equal(t, want, m.published.Entries, "8: an orphan narrows when its lease ends")
		require.Equal(t, before.ValidUntil, m.published.ValidUntil)
	}
	m.Restart(t)
}
