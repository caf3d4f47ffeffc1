package controller

import (
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// requireSafe runs after each write that takes effect. A process can die at any of these moments, so what holds here
// holds after any crash.
func (w *world) requireSafe(done write, before snapshot) {
	if done.verb == updateStatus {
		w.requireTruthfulStatus(before[mirrorID].(*v1alpha1.InventoryMirror).Status)
		return
	}
	checkpoint := w.objects.checkpoint()
	if checkpoint != nil && checkpoint.Entries == nil && (done.object == checkpointID || before.checkpoint().Entries != nil) {
		w.t.Fatalf("%s: the checkpoint names a part that is missing", done)
	}
	was, is, limit := w.param(before, done.object), w.param(w.objects, done.object), w.allowedBy(checkpoint)
	if done.object == checkpointID {
		was, is = w.allowedBy(before.checkpoint()), limit // A later leader would publish it, so it is judged like a param.
	}
	for key, until := range is {
		switch {
		case until.IsZero():
		case until.After(limit[key]) && until.After(was[key]):
			w.t.Fatalf("%s: %q is admitted until %s, and the checkpoint allows it until %s", done, key, until, limit[key])
		case until.After(w.confirmedUntil(key)):
			w.t.Fatalf("%s: %q is admitted until %s, and was confirmed until %s", done, key, until, w.confirmedUntil(key))
		case was != nil && was[key].IsZero() && !slices.Contains(w.approved, key):
			w.t.Fatalf("%s: %q was withdrawn, and is admitted again", done, key)
		}
	}
	if done.verb == remove && done.object != configMapID && !slices.Contains(w.bound, done.object) {
		return // No policy reads it.
	}
	for _, key := range was.admitted() {
		if w.shouldAdmit(key) && !is[key].After(time.Now()) {
			w.t.Fatalf("%s: %q is refused, although it is approved and its lease hasn't ended", done, key)
		}
	}
}

// allowedBy returns the most that may be published under a checkpoint, or nil if there is none.
func (w *world) allowedBy(checkpoint *v1alpha1.Checkpoint) param {
	if checkpoint == nil || checkpoint.Entries == nil {
		return nil
	}
	overridden := time.Now().Before(w.overrideEnd())
	admits := func(key string) bool {
		return lists(checkpoint.Entries)(key) != (checkpoint.List == v1alpha1.KindDenylist) &&
			(!checkpoint.Narrowed || overridden || slices.Contains(checkpoint.Kept, key))
	}
	return newParam(testKeys, later(checkpoint.ValidUntil.Time, w.overrideEnd()), admits, w.keeps)
}

func (w *world) keeps(key string) bool {
	return key == keptKey && w.spec.OnUnconfirmed.Action != v1alpha1.ActionDelete
}

func (w *world) overrideEnd() time.Time {
	if w.spec.Override == nil {
		return time.Time{}
	}
	return w.spec.Override.Until.Time
}

// confirmedUntil is the end of the longest lease that a key has earned. It goes by the polls, and not by the checkpoint.
func (w *world) confirmedUntil(key string) time.Time {
	switch at, confirmed := w.confirmedAt[key]; {
	case !confirmed:
		return time.Time{}
	case w.keeps(key):
		return forever
	default:
		return later(at.Add(w.spec.MaxStaleness.Duration), w.overrideEnd())
	}
}

// shouldAdmit is the verdict of a controller whose writes never fail.
func (w *world) shouldAdmit(key string) bool {
	return slices.Contains(w.approved, key) && time.Now().Before(w.confirmedUntil(key))
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// requireNothingOverdue runs whenever the controller is idle. An object that can be written must have every withdrawal,
// and be narrowed once the lease has ended, whatever has become of the other writes.
func (w *world) requireNothingOverdue() {
	for id, p := range w.params(w.objects) {
		for key, until := range p {
			if !until.IsZero() && !w.shouldAdmit(key) && !w.fault.locks(id) {
				w.t.Fatalf("%s still has %q, which is withdrawn or past its lease", id, key)
			}
		}
	}
}

// requireTruthfulStatus checks a status that has just been written against what the cluster holds.
func (w *world) requireTruthfulStatus(previous v1alpha1.InventoryMirrorStatus) {
	status, checkpoint, params := w.mirror().Status, w.objects.checkpoint(), w.params(w.objects)
	if summary := status.Checkpoint; summary != nil && !equality.Semantic.DeepEqual(summary, previous.Checkpoint) {
		require.NotNil(w.t, checkpoint, "status.checkpoint describes a checkpoint that wasn't stored")
		require.Equal(w.t, mirror.Revision(checkpoint.Entries), summary.Revision, "status.checkpoint describes a checkpoint that wasn't stored")
		require.Equal(w.t, checkpoint.ValidUntil, summary.ValidUntil, "status.checkpoint has a lease that wasn't stored")
	}
	if status.Revision != "" && status.Revision != previous.Revision {
		published := []string{w.publishedRevision(w.objects)}
		if w.fault != nil && w.fault.failure == replyLost { // The controller can't know that the write took effect.
			published = append(published, w.publishedRevision(w.fault.before))
		}
		require.Contains(w.t, published, status.Revision, "status.revision is that of a list that wasn't published")
	}
	if status.NarrowsAt != nil && !status.NarrowsAt.Equal(previous.NarrowsAt) {
		var leaseEnds []time.Time
		for _, p := range params {
			leaseEnds = slices.AppendSeq(leaseEnds, maps.Values(p))
		}
		require.Contains(w.t, leaseEnds, status.NarrowsAt.UTC(), "status.narrowsAt is the end of a lease that wasn't published")
	}
	if w.fault.conflicted(configMapID) {
		return // The status doesn't mention this conflict, which is retried at once. See reconciler.apply.
	}
	if status.State == v1alpha1.StateNarrowed || meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionNarrowed) {
		for id, p := range params {
			if id == configMapID && meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionReady) && w.fault != nil {
				continue // Ready says that a write failed, and that must not hide the list's freeze.
			}
			require.Subset(w.t, []string{keptKey}, p.admitted(), "the status says that the list is narrowed, and %s isn't", id)
		}
	}
	if status.State == v1alpha1.StateConfirmed || status.State == v1alpha1.StateOverridden || meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
		w.requireInForce(w.allowedBy(checkpoint).admitted())
	}
}

// requireInForce requires that every policy admits these keys, and no others.
func (w *world) requireInForce(keys []string) {
	read := slices.Concat(listObjects(&w.spec), w.bound)
	if w.spec.ConfigMap != nil {
		read = append(read, configMapID)
	}
	for _, id := range read {
		p := w.param(w.objects, id)
		require.NotNil(w.t, p, "%s is missing", id)
		for key, until := range p {
			require.Equal(w.t, slices.Contains(keys, key), until.After(time.Now()), "whether %s admits %q", id, key)
		}
	}
}
