package controller

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// The reasons of Events, beside the names of the states.
const (
	eventUpdated           = "Updated"
	eventRestored          = "Restored"
	eventCheckpointRebuilt = "CheckpointRebuilt"
	eventOrphaned          = "Orphaned"
	eventOverrideBegan     = "OverrideBegan"
	eventOverrideEnded     = "OverrideEnded"
	eventExceptionBegan    = "ExceptionBegan"
	eventExceptionEnded    = "ExceptionEnded"
)

const causeShown = 300

// recordEvents records a change of state or of entries. A poll that changes nothing gives no Event and no log line.
func (r *reconciler) recordEvents(ctx context.Context, p *plan, published *list.Spec, status *v1alpha1.InventoryMirrorStatus) {
	r.recordOverrides(ctx, p, published, status)
	change := mirror.Diff(entriesOf(p.lastPublished()), entriesOf(published))
	cause := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Message
	cause = fmt.Sprintf("%.*s", causeShown, cause)
	switch previous := p.mirror.Status; {
	case status.State == v1alpha1.StatePending:
	case status.State != previous.State:
		r.event(ctx, p.mirror, eventType(status.State), string(status.State), stateNote(status, cause), change)
	case !change.IsEmpty() && status.Revision != previous.Revision:
		r.event(ctx, p.mirror, eventType(status.State), eventUpdated, stateNote(status, cause), change)
	case p.mirror.Generation != cmp.Or(p.memo.generation, p.mirror.Generation) || status.Revision != previous.Revision:
	case meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Reason != reasonPublishFailed:
		r.recordRepairs(ctx, p)
	}
}

// recordRepairs records the writes of entries that neither the inventory nor the spec called for. Someone had then edited or
// deleted an object. A new process can't tell a deleted object from one that an earlier release didn't write.
func (r *reconciler) recordRepairs(ctx context.Context, p *plan) {
	const undid = "undid an edit or a deletion of "
	isKnown := p.memo.published != nil
	if change := mirror.Diff(entriesOf(p.published()), entriesOf(p.plain)); !change.IsEmpty() && !p.division.isLong && (isKnown || p.list != nil) {
		r.event(ctx, p.mirror, corev1.EventTypeWarning, eventRestored, undid+"the "+string(p.kind), change)
	}
	// In a freeze the shards hold more than the published entries, and can change without them.
	sameEntries := p.mirror.Status.Checkpoint != nil && p.decision.Checkpoint != nil &&
		p.mirror.Status.Checkpoint.Revision == mirror.Summarize(&p.mirror.Spec, p.decision).Revision
	if p.madeShard != "" && isKnown && sameEntries {
		r.event(ctx, p.mirror, corev1.EventTypeWarning, eventRestored, undid+"a shard, with "+p.madeShard, mirror.Change{})
	}
}

// recordOverrides leaves a record of each decision to admit what the inventory hasn't confirmed.
func (r *reconciler) recordOverrides(ctx context.Context, p *plan, published *list.Spec, status *v1alpha1.InventoryMirrorStatus) {
	before, after := overrideInForce(p.mirror.Status.Conditions), overrideInForce(status.Conditions)
	if after != before && after != "" {
		r.event(ctx, p.mirror, corev1.EventTypeWarning, eventOverrideBegan, after, mirror.Change{})
	} else if after != before {
		r.event(ctx, p.mirror, corev1.EventTypeNormal, eventOverrideEnded, "the override has ended", mirror.Change{})
	}

	// One Event holds them all, since the recorder would merge several of one reason and keep only the first note.
	record := func(eventType, reason string, in, notIn *list.Spec) {
		others := describeExceptions(notIn)
		if notes := slices.DeleteFunc(describeExceptions(in), func(note string) bool { return slices.Contains(others, note) }); len(notes) > 0 {
			r.event(ctx, p.mirror, eventType, reason, strings.Join(notes, "; "), mirror.Change{})
		}
	}
	record(corev1.EventTypeWarning, eventExceptionBegan, published, p.lastPublished())
	record(corev1.EventTypeNormal, eventExceptionEnded, p.lastPublished(), published)
}

// overrideInForce describes the override, or returns "" if none is in force.
func overrideInForce(conditions []metav1.Condition) string {
	if condition := meta.FindStatusCondition(conditions, v1alpha1.ConditionOverridden); condition != nil && condition.Status == metav1.ConditionTrue {
		return condition.Message
	}
	return ""
}

func describeExceptions(list *list.Spec) (notes []string) {
	if list == nil {
		return nil
	}
	for _, e := range list.Exceptions {
		notes = append(notes, fmt.Sprintf("%q for %s %s until %s: %s", e.Key, e.Kind, path.Join(e.Namespace, e.Name), timestamp(e.Until), e.Why()))
	}
	return notes
}

func (r *reconciler) recordRecovery(ctx context.Context, p *plan) {
	if !p.recovered {
		return
	}
	note := "the InventoryCheckpoint was deleted, and has been rebuilt"
	lost := p.decision.Checkpoint.LostRevision != ""
	if lost && p.kind == v1alpha1.KindDenylist {
		note += " in part; the list is frozen until the next confirmation"
	} else if lost {
		note += " with at most the kept entries; the next confirmation restores the rest"
	}
	r.event(ctx, p.mirror, corev1.EventTypeWarning, eventCheckpointRebuilt, note, mirror.Change{})
}

func (r *reconciler) recordOrphan(ctx context.Context, p *plan, published *list.Spec, writeErr error) {
	before := p.published()
	if before == nil || published == nil || writeErr != nil {
		return
	}
	note := "the mirror is gone"
	if published.Narrowed {
		note += " and the lease has ended"
	}
	if change := mirror.Diff(before.Entries, published.Entries); !change.IsEmpty() || published.Narrowed != before.Narrowed {
		r.event(ctx, p.list, corev1.EventTypeWarning, eventOrphaned, note, change)
	}
}

func (r *reconciler) event(ctx context.Context, object runtime.Object, eventType, reason, note string, change mirror.Change) {
	withKeys := note + keyLists(change, maxMessage-len(note))
	r.events.Eventf(object, nil, eventType, reason, "Publish", "%s", truncate(withKeys))
	switch reason { // The log leaves out what the history's own lines say.
	case eventUpdated, eventOverrideBegan, eventOverrideEnded, eventExceptionBegan, eventExceptionEnded:
	case eventRestored, eventOrphaned:
		log.FromContext(ctx).Info(withKeys, "reason", reason)
	default:
		log.FromContext(ctx).Info(note, "reason", reason)
	}
}

func stateNote(status *v1alpha1.InventoryMirrorStatus, cause string) string {
	switch {
	case status.State == v1alpha1.StateNarrowed:
		return cause + "; " + meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionNarrowed).Message
	case status.State == v1alpha1.StateStale && status.NarrowsAt != nil:
		return cause + "; the list narrows at " + timestamp(*status.NarrowsAt)
	default:
		return cause
	}
}

func eventType(state v1alpha1.MirrorState) string {
	if state == v1alpha1.StateConfirmed {
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}

func entriesOf(list *list.Spec) v1alpha1.Entries {
	if list == nil {
		return nil
	}
	return list.Entries
}

func truncate(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage-len("...")], "") + "..."
}
