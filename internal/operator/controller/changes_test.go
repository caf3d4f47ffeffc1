package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// recordSink is a log that keeps only the history's records.
type recordSink struct {
	logr.LogSink
	w *world
}

func (recordSink) Init(logr.RuntimeInfo) {}
func (recordSink) Enabled(int) bool      { return true }

func (s recordSink) WithValues(...any) logr.LogSink { return s }

func (s recordSink) Info(_ int, _ string, values ...any) {
	for _, value := range values {
		if record, ok := value.(history.Record); ok {
			s.w.logged = append(s.w.logged, record)
		}
	}
}

func (w *world) history() *history.History {
	object, _ := w.objects[historyID].(*corev1.ConfigMap)
	stored, err := history.Read(object, w.mirror().UID)
	require.NoError(w.t, err)
	return stored
}

func summaries(records []history.Record) (all []string) {
	for _, record := range records {
		summary := string(record.Type)
		for _, group := range record.Groups() {
			summary += fmt.Sprintf(" %s:%s", group.Label, strings.Join(group.Names, ","))
		}
		all = append(all, summary)
	}
	return all
}

// requireRecords checks the log since it was last called, and that the stored history ends with the same.
func (w *world) requireRecords(want ...string) {
	w.t.Helper()
	require.Equal(w.t, want, summaries(w.logged))
	if stored := summaries(w.history().Records); len(want) > 0 {
		require.Equal(w.t, want, stored[max(0, len(stored)-len(want)):])
	}
	w.logged = nil
}

// requireSoundHistory replays the stored records. Each must begin where the one before ended, and its keys must lead to its
// revision. So none is missing unless a gap says so, and none is repeated.
func (w *world) requireSoundHistory() {
	m := w.mirror()
	if m == nil {
		require.NotContains(w.t, w.objects, historyID)
		return
	}
	stored := w.history()
	require.False(w.t, stored.View(m, "").Behind)
	all := summaries(stored.Records)
	var entries v1alpha1.Entries
	revision := ""
	for i, r := range stored.Records {
		if r.From+r.To == "" {
			continue
		}
		if revision != "" {
			require.Equal(w.t, revision, r.From, "record %d of %q", i, all)
		}
		revision = r.To
		if r.From == mirror.Revision(nil) {
			entries = v1alpha1.Entries{}
		}
		if r.Type == history.Gap || entries == nil {
			entries = nil
			continue
		}
		for _, key := range slices.Concat(r.Added.Names, r.Restored.Names) {
			entries[key] = runtime.RawExtension{Raw: fmt.Appendf(nil, `{"note":%q}`, strings.Repeat("x", w.padding))}
		}
		for _, key := range slices.Concat(r.Withdrawn.Names, r.Ended.Names, r.Frozen.Names) {
			delete(entries, key)
		}
		if r.To != "" {
			require.Equal(w.t, r.To, mirror.Revision(entries), "record %d of %q", i, all)
		}
	}
	require.Equal(w.t, m.Status.Revision, stored.State.Revision)
}

func TestEachChangeIsRecordedOnce(t *testing.T) {
	for _, f := range []form{allowlist, longAllowlist} {
		t.Run(f.name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				f.apply(w)
				// then checks a step's records, and that neither a new leader nor its first poll adds to them.
				then := func(want ...string) {
					w.t.Helper()
					w.requireRecords(want...)
					before := w.objects[historyID]
					w.replaceLeader()
					w.poll()
					w.wait(time.Second)
					w.requireRecords()
					require.Same(w.t, before, w.objects[historyID])
					w.requireSoundHistory()
				}
				confirmed(w)
				then("Change added:a,b,kept")
				w.approve("b", "c")
				then("Change added:c withdrawn:a")
				w.except(5 * time.Second)
				then("Exception")
				w.wait(5 * time.Second)
				then("ExceptionEnded")
				w.freeze()
				then("Freeze frozen:b,c kept:kept")
				w.override(time.Hour)
				then("Override", "FreezeEnded restored:b,c")
				w.wait(time.Hour)
				then("OverrideEnded", "Freeze frozen:b,c kept:kept")
				w.approve("c", "d")
				then("FreezeEnded added:d withdrawn:b restored:c")

				w.edit(func(spec *v1alpha1.InventoryMirrorSpec) { spec.Guards.MaxGrowthPercent = new(int32(10)) })
				w.isUnchecked = true // The invariants know of no guard.
				w.approve("a", "b", "c")
				then("Hold held:a,b", "Change withdrawn:d")
				change(w, w.mirror(), func(m *v1alpha1.InventoryMirror) {
					m.Annotations = map[string]string{v1alpha1.ApproveAnnotation: m.Status.Held.Revision}
				})
				w.wait(time.Second)
				then("HoldApproved", "Change added:a,b")
			})
		})
	}
}

func TestAFreezeThatNoControllerSawIsRecorded(t *testing.T) {
	for name, c := range map[string]struct {
		pollsFirst bool
		want       []string
	}{
		"the inventory answers at once": {true, []string{"Freeze", "FreezeEnded"}},
		"it doesn't":                    {false, []string{"Freeze frozen:a,b kept:kept"}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				confirmed(w)
				end := w.mirror().Status.NarrowsAt.Time
				w.logged = nil
				time.Sleep(time.Hour)
				w.leader = w.newProcess()
				if c.pollsFirst {
					w.leader.pollers.ensure(w.mirror())
					w.poll()
				}
				w.wait(time.Second)
				require.Equal(w.t, end.UTC(), w.logged[0].Time)
				w.requireRecords(c.want...)
			})
		})
	}
}

// lockHistory has every write of the history refused.
func (w *world) lockHistory() {
	w.fault = &fault{failure: locked, write: write{update, historyID}, fired: true}
}

func TestChangesWaitWhileTheHistoryCannotBeWritten(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		w.logged = nil
		w.lockHistory()
		w.approve("a")
		ends(v1alpha1.StateConfirmed, "a")(w)
		require.Len(w.t, w.logged, 1)
		require.False(w.t, w.history().View(w.mirror(), "b").Complete)

		w.fault = nil
		w.approve("a", "b")
		w.requireRecords("Change withdrawn:b", "Change added:b")
		require.True(w.t, w.history().View(w.mirror(), "b").Complete)
	})
}

// The revisions can't show these gaps, since the list is back where it was.
func TestLostChangesLeaveAGap(t *testing.T) {
	thereAndBack := func(w *world) {
		w.approve("a")
		w.approve("a", "b")
	}
	for name, happens := range map[string]func(*world){
		"the leader dies with them": func(w *world) {
			w.lockHistory()
			thereAndBack(w)
			w.leader = w.newProcess()
		},
		"too many wait": func(w *world) {
			w.lockHistory()
			for range maxUnstored/2 + 1 {
				thereAndBack(w)
			}
			require.Len(w.t, w.leader.historian.journalOf(testName).unstored, maxUnstored)
		},
		"a command published in the controller's place": func(w *world) {
			for _, override := range []*v1alpha1.Override{{Until: metav1.NewTime(time.Now().Add(time.Second)), Reason: "a test"}, nil} {
				change(w, w.mirror(), func(m *v1alpha1.InventoryMirror) { m.Spec.Override = override })
				_, err := newOnce(w.admin, w.leader.clock, v1alpha1.DefaultNamespace).publishWithRetries(w.ctx(), testName)
				require.NoError(w.t, err)
			}
			w.leader = w.newProcess()
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				confirmed(w)
				happens(w)
				w.fault, w.leader.due[historyRequest] = nil, time.Now()
				w.wait(time.Second)
				require.Equal(w.t, "Gap", summaries(w.history().Records)[1])
				require.False(w.t, w.history().View(w.mirror(), "a").Complete)
				w.requireSoundHistory()
			})
		})
	}
}

func TestAHistoryThatIsLostStartsAgain(t *testing.T) {
	plant := func(edit func(*corev1.ConfigMap)) func(*world, *corev1.ConfigMap) {
		return func(w *world, found *corev1.ConfigMap) { change(w, found, edit) }
	}
	for name, harm := range map[string]func(*world, *corev1.ConfigMap){
		"deleted":   func(w *world, found *corev1.ConfigMap) { w.force(found) },
		"damaged":   plant(func(c *corev1.ConfigMap) { c.Data["history.json"] = c.Data["history.json"][:100] }),
		"unguarded": plant(func(c *corev1.ConfigMap) { c.Labels, c.Immutable = nil, new(true) }),
	} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint(name, restarts), func(t *testing.T) {
				inWorld(t, func(w *world) {
					confirmed(w)
					w.writes, w.logged = nil, nil
					harm(w, w.objects[historyID].(*corev1.ConfigMap))
					if restarts {
						w.leader = w.newProcess()
					}
					lostAt := time.Now()
					w.wait(time.Second)
					require.Empty(w.t, slices.DeleteFunc(w.writes, func(done write) bool { return done.object == historyID }))
					require.Empty(w.t, w.history().Records)
					require.Equal(w.t, lostAt.UTC(), w.history().Since)
					w.approve("a")
					w.requireRecords("Change withdrawn:b")
					require.Len(w.t, w.history().Records, 1)
				})
			})
		}
	}
}

func TestAMirrorCannotPublishInPlaceOfAHistory(t *testing.T) {
	inWorld(t, func(w *world) {
		w.isUnchecked = true
		w.spec.ConfigMap = &v1alpha1.ConfigMapTarget{Namespace: v1alpha1.DefaultNamespace, Name: history.Name("other"), Layout: v1alpha1.LayoutLines, DataKey: "history.json"}
		confirmed(w)
		require.Contains(w.t, w.condition(v1alpha1.ConditionReady).Message, "for itself")
		require.NotContains(w.t, w.objects, objectID{"ConfigMap", history.Name("other")})
	})
}
