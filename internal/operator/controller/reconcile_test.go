package controller

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// TestEachWriteCanFail plays each story once with no fault, and notes the controller's writes. It then plays the story
// again for each of those writes and each of the failures. The invariants must hold throughout, and once the fault is
// gone the controller must reach the same result as it did without it.
func TestEachWriteCanFail(t *testing.T) {
	for _, s := range stories {
		for _, f := range s.forms {
			t.Run(s.name+"/"+f.name, func(t *testing.T) {
				t.Parallel()
				var writes []write
				var clean result
				inWorld(t, func(w *world) {
					writes = w.play(s, f, nil)
					clean = w.result()
					s.then(w)
				})
				require.NotEmpty(t, writes)
				for i, failing := range writes {
					for _, failure := range failures {
						t.Run(fmt.Sprintf("%d %s/%s", i+1, failing, failure), func(t *testing.T) {
							inWorld(t, func(w *world) {
								w.play(s, f, &fault{failure: failure, write: failing, skip: count(writes[:i], failing)})
								if failure != deposed { // The new leader has had another answer.
									w.requireResult(clean)
								}
							})
						})
					}
				}
			})
		}
	}
}

func count(writes []write, wanted write) int {
	return len(slices.DeleteFunc(slices.Clone(writes), func(w write) bool { return w != wanted }))
}

// play returns the writes that the controller attempted once the story's scene was set. injected may be nil.
func (w *world) play(s story, f form, injected *fault) []write {
	f.apply(w)
	s.given(w)
	w.writes, w.fault = nil, injected
	s.when(w)
	if injected != nil {
		require.True(w.t, injected.fired, "the write never came")
		w.fault = nil
		if injected.failure == locked { // The next retry comes within a second or two.
			w.leader.due[mirrorRequest], w.leader.due[configMapRequest] = time.Now(), time.Now()
			w.leader.due[historyRequest] = time.Now()
		}
	}
	w.wait(timerRetry)

	writes := w.writes
	w.reconcile(w.leader, mirrorRequest)
	w.reconcile(w.leader, configMapRequest)
	w.reconcile(w.leader, historyRequest)
	require.Empty(w.t, w.writes[len(writes):], "a controller at rest writes again")
	w.requireSoundHistory()
	return writes
}

// result is where a story has led.
type result struct {
	objects []string
	params  map[objectID]verdicts
	status  []string
}

func (w *world) result() result {
	r := result{objects: w.objects.names(), params: w.params(w.objects)}
	if m := w.mirror(); m != nil {
		r.status = []string{string(m.Status.State), fmt.Sprint(m.Status.Entries), m.Status.Revision}
		for _, condition := range m.Status.Conditions {
			r.status = append(r.status, fmt.Sprint(condition.Type, " ", condition.Status, " ", condition.Reason))
		}
		slices.Sort(r.status)
	}
	return r
}

// requireResult lets a lease end later than in the clean run, since a new process polls at once.
func (w *world) requireResult(clean result) {
	got := w.result()
	require.Equal(w.t, clean.objects, got.objects)
	require.Equal(w.t, clean.status, got.status)
	for id, p := range clean.params {
		for key, until := range p {
			require.Equal(w.t, until.IsZero(), got.params[id][key].IsZero(), "whether %s refuses %q", id, key)
			require.False(w.t, got.params[id][key].Before(until), "%s has a shorter lease for %q", id, key)
		}
	}
}

// condition returns one of the mirror's conditions, or the zero value if it is absent.
func (w *world) condition(conditionType string) metav1.Condition {
	if found := meta.FindStatusCondition(w.mirror().Status.Conditions, conditionType); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func (w *world) requireState(state v1alpha1.MirrorState) {
	require.Equal(w.t, state, w.mirror().Status.State)
}
