package controller

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// requireSafe runs after each write that takes effect. A process can die at any of these moments, so what holds here
// holds after any crash. A deposed leader may refuse too much, until its successor has removed what it added.
func (w *world) requireSafe(done write, before snapshot, isDeposed bool) {
	if done.verb == updateStatus {
		w.requireTruthfulStatus(before[mirrorID].(*v1alpha1.InventoryMirror).Status)
		return
	}
	checkpoint, isRemoval := w.objects.checkpoint(), w.isUnwanted()
	if checkpoint != nil && checkpoint.Entries == nil && (done.object == checkpointID || before.checkpoint().Entries != nil) && !isRemoval {
		w.t.Fatalf("%s: the checkpoint names a part that is missing", done)
	}
	id := done.object
	if id == headID || strings.HasPrefix(id.name, testName+"-shard-") || id == timerID {
		id = lookupID
		w.requireSoundParams(done, before, isRemoval, isDeposed)
	}
	was, is, limit := w.param(before, id), w.param(w.objects, id), w.allowedBy(checkpoint)
	if id == checkpointID {
		was, is = w.allowedBy(before.checkpoint()), limit // A later leader would publish it, so it is judged like a param.
	}
	for key, until := range is {
		switch {
		case until.IsZero(), was != nil && !until.After(was[key]):
		case until.After(limit[key]):
			w.t.Fatalf("%s: %q is admitted until %s, and the checkpoint allows it until %s", done, key, until, limit[key])
		case until.After(w.confirmedUntil(key)):
			w.t.Fatalf("%s: %q is admitted until %s, and was confirmed until %s", done, key, until, w.confirmedUntil(key))
		case was != nil && was[key].IsZero() && !slices.Contains(w.approved, key):
			w.t.Fatalf("%s: %q was withdrawn, and is admitted again", done, key)
		}
	}
	if isDeposed && done.verb == create || isRemoval || done.verb == remove && id == w.listID() && !w.isBound(id) {
		return
	}
	for _, key := range was.admitted() {
		if w.shouldAdmit(key) && !is[key].After(time.Now()) {
			w.t.Fatalf("%s: %q is refused, although it is approved and its lease hasn't ended", done, key)
		}
	}
}

// isUnwanted reports whether the list has neither a mirror nor a rule.
func (w *world) isUnwanted() bool { return w.objects[mirrorID] == nil && len(w.rules) == 0 }

// requireSoundParams checks what the head, the shards and the timer promise each other.
func (w *world) requireSoundParams(done write, before snapshot, isRemoval, isDeposed bool) {
	was, is := before.published(), w.objects.published()
	if len(was.heads) > 0 && len(is.heads) == 0 && !isRemoval && w.spec.OnUnconfirmed.Action != v1alpha1.ActionDelete {
		w.t.Fatalf("%s: no head is left", done)
	}
	if len(was.shards) > 0 && len(is.shards) == 0 && !isRemoval {
		w.t.Fatalf("%s: no shard is left", done)
	}
	for _, key := range w.unjudged(w.objects) {
		require.Contains(w.t, w.unjudged(before), key, "%s: no shard judges a key that the head admits", done)
	}
	head := is.liveHead()
	if head == nil {
		return
	}
	if exceptions := is.exceptionsOfEveryShard(); exceptions != "" && len(is.heads) == 1 && !isDeposed {
		require.Contains(w.t, head.Annotations[v1alpha1.ExceptionsAnnotation], exceptions, "%s: the shards honour an exception that the head doesn't check", done)
	}
	if end, runs := is.timerEnd(); runs && !isDeposed && !w.fault.locksTimer() && !w.fault.refusedTimer() {
		require.LessOrEqual(w.t, timestamp(metav1.NewTime(end)), head.Annotations[v1alpha1.NotAfterAnnotation], "%s: the timer ends later than the head promises", done)
	}
}

// allowedBy returns the most that may be published under a checkpoint, or nil if there is none.
func (w *world) allowedBy(checkpoint *v1alpha1.Checkpoint) verdicts {
	if checkpoint == nil || checkpoint.Entries == nil {
		return nil
	}
	overridden := time.Now().Before(w.overrideEnd())
	admits := func(key string) bool {
		return lists(checkpoint.Entries)(key) != (checkpoint.List == v1alpha1.KindDenylist) &&
			(!checkpoint.Narrowed || overridden || slices.Contains(checkpoint.Kept, key))
	}
	return newVerdicts(testKeys, later(checkpoint.ValidUntil.Time, w.overrideEnd()), admits, w.keeps)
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
	if w.isUnchecked || w.isUnwanted() {
		return
	}
	for id, p := range w.params(w.objects) {
		for key, until := range p {
			if !until.IsZero() && !w.shouldAdmit(key) && !w.fault.locksParam(id) {
				w.t.Fatalf("%s still has %q, which is withdrawn or past its lease", id, key)
			}
		}
	}
	published := w.objects.published()
	if head := published.liveHead(); head != nil && !w.fault.locksTimer() && !w.fault.refusedTimer() && !w.withoutKubernetes {
		var endsAt string
		if end, runs := published.timerEnd(); runs {
			endsAt = timestamp(metav1.NewTime(end))
		}
		require.Equal(w.t, head.Annotations[v1alpha1.NotAfterAnnotation], endsAt, "when the timer ends")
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
		published := w.publishedRevisions(w.objects)
		if w.fault != nil && w.fault.failure == replyLost { // The controller can't know that the write took effect.
			published = append(published, w.publishedRevisions(w.fault.before)...)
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
	read := []objectID{lookupID}
	if !w.isLong {
		read = append(read, w.listID())
	}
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
