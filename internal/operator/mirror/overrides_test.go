package mirror

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func confirmedAt(start time.Time, keys ...string) Input {
	in := Input{Spec: &v1alpha1.InventoryMirrorSpec{MaxStaleness: metav1.Duration{Duration: time.Hour}}, Now: start}
	in.Observed.Record(Poll{Start: start, Entries: entriesOf(keys...)}, nil)
	in.Stored = Decide(in).Checkpoint
	return in
}

func (in *Input) pollAt(after time.Duration, keys ...string) Decision {
	in.Now = noon.Add(after)
	in.Observed.Record(Poll{Start: in.Now, Entries: entriesOf(keys...)}, nil)
	decision := Decide(*in)
	in.Stored = decision.Checkpoint
	return decision
}

func published(decision Decision) []string {
	return slices.Sorted(maps.Keys(decision.List.Entries))
}

func TestHeldGrowth(t *testing.T) {
	in := confirmedAt(noon, "a", "b")
	in.Spec.Guards.MaxGrowthPercent = new(int32(50))
	in.pollAt(10*time.Minute, "a", "b")
	paused := in

	held := in.pollAt(20*time.Minute, "a", "c", "d")
	require.Equal(t, []string{"a"}, published(held))
	require.Equal(t, noon.Add(70*time.Minute), held.List.ValidUntil.Time, "the lease of the last poll that passed")
	require.Same(t, in.Stored, in.pollAt(30*time.Minute, "a", "c", "d").Checkpoint, "holding is quiet")

	paused.Stored, paused.Now = in.Stored, in.Now
	paused.Observed.Record(Poll{Start: noon.Add(15 * time.Minute), Entries: entriesOf("a", "b")}, nil)
	require.Equal(t, []string{"a"}, published(Decide(paused)), "an earlier poll can't undo the withdrawal")

	require.Equal(t, v1alpha1.StateNarrowed, in.pollAt(70*time.Minute, "a", "c", "d").State)
	in.Approved = held.Held.Revision
	require.Equal(t, []string{"a", "c", "d"}, published(Decide(in)))
}

func TestOverrideEndsByItself(t *testing.T) {
	in := confirmedAt(noon, "a")
	in.Now, in.Spec.OnUnconfirmed.Action = noon.Add(2*time.Hour), v1alpha1.ActionDelete
	in.Spec.Override = &v1alpha1.Override{Until: metav1.NewTime(noon.Add(3 * time.Hour))}
	during := Decide(in)
	require.Equal(t, []string{"a"}, published(during))
	require.Equal(t, noon.Add(3*time.Hour), during.List.ValidUntil.Time)

	in.Stored, in.Now = during.Checkpoint, during.Next
	require.Nil(t, Decide(in).List)
}

func TestCheckpointFromAClockAhead(t *testing.T) {
	in := confirmedAt(noon.Add(24*time.Hour), "a", "b")
	in.Now = noon
	decision := Decide(in)
	require.Equal(t, v1alpha1.StateNarrowed, decision.State)

	in.Stored = decision.Checkpoint
	decision = in.pollAt(time.Second, "a")
	require.Equal(t, []string{"a"}, published(decision))
	require.Equal(t, noon.Add(time.Hour+time.Second), decision.List.ValidUntil.Time)
}
