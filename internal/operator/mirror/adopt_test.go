package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// keepOnlyTheList leaves what a backup gives whose list has been restored, and its mirror, but not yet its checkpoint.
func (w *world) keepOnlyTheList() {
	w.wait(time.Second)
	w.stored, w.status = nil, v1alpha1.InventoryMirrorStatus{}
	w.restart()
}

func TestANewMirrorKeepsWhatItsListKept(t *testing.T) {
	w := newWorld(t, time.Minute, "a", "b")
	w.spec.Guards.MaxGrowthPercent = new(int32(0))
	w.confirm("a", "b", "c")
	w.keepOnlyTheList()
	w.spec.OnUnconfirmed.Keep = []string{"a", "c"}
	for range 2 {
		w.fail()
		require.Equal(t, entriesOf("a"), w.published.Entries)
		require.True(t, w.published.Narrowed)
		require.Nil(t, w.stored, "a checkpoint is in the way of the real one")
		w.wait(time.Minute)
	}
	w.confirm("a", "b", "c")
	require.Equal(t, entriesOf("a", "b", "c"), w.published.Entries)
}

func TestANewMirrorKeepsNothingOfAnEditedList(t *testing.T) {
	w := newWorld(t, time.Minute, "a", "forged")
	w.confirm("a")
	w.keepOnlyTheList()
	w.published.Entries, w.published.Keep = entriesOf("a", "forged"), map[string]bool{"a": true, "forged": true}
	w.fail()
	require.Empty(t, w.published.Entries)
}

func TestADenylistWithoutItsCheckpointStillGuardsTheFirstAnswer(t *testing.T) {
	for _, action := range []v1alpha1.UnconfirmedAction{v1alpha1.ActionNarrow, v1alpha1.ActionDelete} {
		w := newListWorld(t, v1alpha1.KindDenylist, "")
		w.spec.OnUnconfirmed.Action = action
		w.answer(numbered(10))
		w.keepOnlyTheList()
		w.fail()
		w.answer(numbered(1))
		require.EqualValues(t, 9, w.last.Held.Removals)
		w.answer(numbered(9))
		require.Equal(t, v1alpha1.StateConfirmed, w.last.State)
	}
}
